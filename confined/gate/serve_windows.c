/* waldo-gate HOST PORT: one connection to a model on this machine. On its channel it writes a line,
 * empty or else the reason for a failure, and then carries the connection's bytes. */
#include "common/os/pump_windows.h"

#include <ws2tcpip.h>

#include "common/os/log.h"
#include "confined/gate/serve.h"
#include "rules/host.h"

static SOCKET connect_to(const char *address, const char *port, struct err *err)
{
	struct addrinfo *found, numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};

	if (getaddrinfo(address, port, &numeric, &found) != 0) {
		err_system(err, "connecting to %s, port %s", address, port);
		return INVALID_SOCKET;
	}

	SOCKET connection = socket(found->ai_family, SOCK_STREAM, 0);

	if (connection == INVALID_SOCKET || connect(connection, found->ai_addr, (int)found->ai_addrlen) != 0) {
		err_system(err, "connecting to %s, port %s", address, port);
		closesocket(connection);
		connection = INVALID_SOCKET;
	}
	freeaddrinfo(found);
	return connection;
}

static SOCKET connect_locally(const char *name, const char *port, struct err *err)
{
	OWNED(mem) char *spelled = xformat(strchr(name, ':') ? "[%s]" : "%s", name);
	struct host host;

	if (!host_parse(bytes_of(spelled), &host, err) ||
	    !(host_is_loopback(&host) || err_set(err, ERR_DENIED, "%s is not this machine", name)))
		return INVALID_SOCKET;

	SOCKET connection = connect_to(host.literal ? host.name : "127.0.0.1", port, err);

	return connection != INVALID_SOCKET || host.literal ? connection : connect_to("::1", port, IGNORED);
}

static void stop(void *loop)
{
	loop_stop(loop);
}

int gate_serve(struct strs args)
{
	os_handle channel = os_stdio(OS_STDIN);
	struct err err = {0};

	if (args.n != 3 || !handle_is_pipe(channel)) {
		log_line("gate", GATE_USAGE);
		return 2;
	}

	SOCKET connection = connect_locally(args.at[1], args.at[2], &err);
	OWNED(mem) char *line = xformat("%s\n", connection == INVALID_SOCKET ? err.text : "");

	if (!handle_write(channel, bytes_of(line), &err) || connection == INVALID_SOCKET)
		return 1;

	struct loop *loop = loop_new();

	pump_start(loop, connection, channel, stop, loop);
	loop_run(loop);
	loop_free(loop);
	return 0;
}
