/* waldo-gate SOCKET: resolves names and connects, to where hands says. Its stdin is a channel to hands. */
#include "confined/gate/serve.h"

#include "common/os/ipc.h"
#include "common/os/log.h"
#include "confined/gate/server.h"
#include "confined/gate/tcp.h"

int gate_serve(struct strs args)
{
	OWNED(arena) struct arena arena = {0};
	struct err err;

	if (args.n != 2) {
		log_line("gate", GATE_USAGE);
		return 2;
	}

	struct self_limits limits = {.read = tcp_prepare(&arena), .network = SELF_NETWORK_OPEN};
	struct loop *loop = loop_new();
	struct server *server = server_new(loop, os_stdio(OS_STDIN), &limits);
	struct listener *listener = ipc_listen(loop, args.at[1], server_accept, server, &err);

	if (!listener || !confine_self(&limits, &err)) {
		log_line("gate", "%s", err.text);
		return 1;
	}
	loop_run(loop);

	/* A lookup may still be blocked on its thread, so the loop is left to the exit. */
	_Exit(0);
}
