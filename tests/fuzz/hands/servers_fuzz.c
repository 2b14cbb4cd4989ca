/* A workspace's list of MCP servers is read by hands before anyone has approved it. */
#include "hands/command/servers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct servers_context context = {"bridge", "/project", STRS("HOME=/home/user")};
	struct mcp_servers servers = {0};
	struct err err;

	if (!servers_parse((struct bytes){(const char *)data, size}, &context, &arena, &servers, &err))
		return 0;
	FOR_EACH (server, servers)
		if (!server->problem && (!server->exec.argv.n || !server->exec.argv.at[server->exec.argv.n - 1]))
			die("a server with no command was accepted");
	return 0;
}
