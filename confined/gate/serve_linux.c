/* waldo-gate SOCKET: resolves names and connects, to where hands says. Its stdin is a channel to hands. */
#include "confined/gate/serve.h"

#include "common/os/descriptor.h"
#include "common/os/ipc.h"
#include "common/os/log.h"
#include "confined/gate/server.h"

int gate_serve(struct strs args)
{
	struct err err;

	if (args.n != 2) {
		log_line("gate", GATE_USAGE);
		return 2;
	}

	/* What the resolver reads. resolv.conf is replaced as networks come and go, so its folders are named. */
	struct self_limits limits = {.read = STRS("/etc", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store",
	                                          "/run/systemd/resolve", "/run/resolvconf", "/run/NetworkManager",
	                                          "/run/netconfig", "/run/connman", "/mnt/wsl/resolv.conf"),
	                             .network = SELF_NETWORK_OPEN};
	struct loop *loop = loop_new();
	struct server *server = server_new(loop, os_stdio(OS_STDIN), &limits);
	struct listener *listener = ipc_listen(loop, args.at[1], server_accept, server, &err);

	fd_raise_limit(&(struct rlimit){0});
	if (!listener || !confine_self(&limits, &err)) {
		log_line("gate", "%s", err.text);
		return 1;
	}
	loop_run(loop);

	/* A lookup may still be blocked on its thread, so the loop is left to the exit. */
	_Exit(0);
}
