/* Fits Debian's libcurl to the brain, by two symbols that take the place of its libraries' own. */
#include "brain/providers/handed.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libcurl loads GnuTLS for LDAP and RTMP, which are never used, and starting it costs 1 MiB. This is what GnuTLS's
 * GNUTLS_SKIP_GLOBAL_INIT defines; a libcurl that takes its TLS from GnuTLS starts it by itself. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int _gnutls_global_init_skip(void);
int _gnutls_global_init_skip(void)
{
	return 1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* libcurl 7.88 calls connect() even after CURL_SOCKOPT_ALREADY_CONNECTED, and fails with it. So an address of no
 * length, always an error to the kernel, here means that there is nothing to do. All other calls go to the kernel,
 * which refuses them once the brain is confined. */
int connect(int fd, const struct sockaddr *addr, socklen_t len)
{
	return len == 0 ? 0 : (int)syscall(SYS_connect, fd, addr, len);
}

bool handed_is_needed(UNUSED const struct endpoint *endpoint)
{
	return true;
}

os_handle handed_take(UNUSED struct loop *loop, struct frame *response)
{
	return frame_take(response, 0);
}
