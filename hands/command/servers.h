/* An `mcpServers` file, read into the commands that start its servers. Pure. */
#pragma once

#include "common/store/vault.h"
#include "proto/messages.h"

#define SERVERS_MAX 32
#define SERVERS_MAX_BYTES (256 * KIB)

struct mcp_server {
	const char *name;
	struct exec exec;
	const char *problem; /* why it cannot start */
};

struct mcp_servers {
	struct mcp_server *at;
	size_t n;
};

struct servers_context {
	const char *bridge; /* the program that speaks to a server at a URL */

	/* What ${NAME} may stand for. */
	const char *workspace; /* for ${workspaceFolder} */
	struct strs env;
	struct secret_list secrets;
};

/* Appends the file's servers. One whose name is taken is left out. */
bool servers_parse(struct bytes text, const struct servers_context *context, struct arena *arena,
                   struct mcp_servers *servers, struct err *err);
