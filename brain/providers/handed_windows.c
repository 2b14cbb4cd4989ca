/* Hands gives the brain a pipe, and libcurl needs a socket. So it gets one of a connected pair, which an
 * AppContainer may make within itself, and the other is pumped to and from the pipe. */
#include "common/os/pump_windows.h"

#include <event2/util.h>

#include "brain/providers/handed.h"

/* As on Linux, libcurl 7.88 connects even a socket that it is told is connected, and an address of no length
 * here means that there is nothing to do. This takes the place of the program's import of connect(). */
static int WSAAPI connect_unless_handed(SOCKET socket, const struct sockaddr *address, int length)
{
	return length == 0 ? 0 : WSAConnect(socket, address, length, NULL, NULL, NULL, NULL);
}

__typeof__(connect_unless_handed) *const connect_import __asm__("__imp_connect") = connect_unless_handed;

bool handed_is_needed(const struct endpoint *endpoint)
{
	return endpoint->local;
}

os_handle handed_take(struct loop *loop, struct frame *response)
{
	OWNED(arena) struct arena arena = {0};
	struct relayed relayed;
	evutil_socket_t pair[2];

	if (!MSG_READ(response->message, relayed, &relayed, &arena, IGNORED))
		return NO_HANDLE;
	if (evutil_socketpair(AF_INET, SOCK_STREAM, 0, pair) != 0) {
		handle_release(&(os_handle){relayed.pipe});
		return NO_HANDLE;
	}
	pump_start(loop, (SOCKET)pair[1], relayed.pipe, NULL, NULL);
	return pair[0];
}
