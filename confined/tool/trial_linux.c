#include "confined/tool/trial.h"

#include <poll.h>

#include "common/os/descriptor.h"
#include "common/os/os.h"
#include "rules/sockaddr_linux.h"

#define ARRIVAL_MS 5000

static bool try_socket(const char *kind, int type, struct sockname name, struct err *err)
{
	OWNED(fd) int server = socket(name.any.sa_family, type, 0);
	OWNED(fd) int client = socket(name.any.sa_family, type, 0);

	if (server < 0 || client < 0)
		return err_system(err, "making a %s socket", kind);
	if (bind(server, &name.any, name.size) < 0 || (type == SOCK_STREAM && listen(server, 1) < 0) ||
	    (name.any.sa_family != AF_UNIX && getsockname(server, &name.any, &name.size) < 0))
		return err_system(err, "listening on a %s socket", kind);
	if (connect(client, &name.any, name.size) < 0 || send(client, "x", 1, MSG_NOSIGNAL) != 1)
		return err_system(err, "reaching its own %s socket", kind);
	return poll(&(struct pollfd){server, POLLIN}, 1, ARRIVAL_MS) == 1 ||
	       err_set(err, ERR_FAILED, "nothing arrived at its own %s socket", kind);
}

bool trial_of_sockets(struct err *err)
{
	struct sockname port = sockname_of(AF_INET, address_loopback(true), 0);
	struct sockname file = {.local.sun_family = AF_UNIX, .size = sizeof file.local};
	const char *folder = env_get(os_environment(), "TMPDIR") ?: "/tmp";
	size_t room = sizeof file.local.sun_path;

	if ((size_t)snprintf(file.local.sun_path, room, "%s/trial", folder) >= room)
		return err_set(err, ERR_LIMIT, "%s is too long a path for a socket", folder);
	return try_socket("Unix", SOCK_STREAM, file, err) && try_socket("TCP", SOCK_STREAM, port, err) &&
	       try_socket("UDP", SOCK_DGRAM, port, err);
}
