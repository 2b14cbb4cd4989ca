/* The gate's use of the system's resolver and of TCP. */
#include "confined/gate/tcp.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include "rules/sockaddr_linux.h"

bool tcp_resolve(const char *name, struct addresses *addresses, struct err *err)
{
	struct addrinfo *found;
	int fault = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);

	addresses->n = 0;
	if (fault)
		return err_set(err, ERR_UNAVAILABLE, "%s", gai_strerror(fault));
	for (struct addrinfo *info = found; info && addresses->n < TCP_ADDRESSES_MAX; info = info->ai_next) {
		struct sockname sockname = {.size = info->ai_addrlen};
		int port;

		memcpy(&sockname.room, info->ai_addr, info->ai_addrlen);
		addresses->n += sockname_read(&sockname, &addresses->at[addresses->n], &port);
	}
	freeaddrinfo(found);
	return true;
}

static enum way failed(int error, struct err *err)
{
	err_set(err, error == ETIMEDOUT ? ERR_TIMEOUT : ERR_UNAVAILABLE, "%s", strerror(error));
	if (error == ECONNREFUSED)
		return WAY_REFUSED;
	return error == ETIMEDOUT ? WAY_TIMED_OUT : WAY_UNREACHABLE;
}

enum way tcp_connect(struct address address, int port, os_handle *handle, struct err *err)
{
	struct sockname name = sockname_of(address_is_v4(address) ? AF_INET : AF_INET6, address, port);
	int fd = socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0)
		return failed(errno, err);
	*handle = fd;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
	if (connect(fd, &name.any, name.size) == 0 || errno == EINPROGRESS)
		return WAY_OPEN;

	enum way way = failed(errno, err);
	handle_release(handle);
	return way;
}

enum way tcp_outcome(os_handle socket, struct err *err)
{
	int error;

	if (getsockopt((int)socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) < 0)
		error = errno;
	return error ? failed(error, err) : WAY_OPEN;
}

static int64_t moved(ssize_t n)
{
	return n < 0 && (errno == EAGAIN || errno == EINTR) ? TCP_AGAIN : n;
}

int64_t tcp_read(os_handle socket, void *into, size_t n)
{
	return moved(recv((int)socket, into, n, MSG_DONTWAIT));
}

int64_t tcp_write(os_handle socket, struct bytes bytes)
{
	return moved(send((int)socket, bytes.at, bytes.n, MSG_DONTWAIT | MSG_NOSIGNAL));
}

void tcp_end_writing(os_handle socket)
{
	shutdown((int)socket, SHUT_WR);
}

void tcp_reset(os_handle *socket)
{
	if (*socket != NO_HANDLE)
		setsockopt((int)*socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
	handle_release(socket);
}
