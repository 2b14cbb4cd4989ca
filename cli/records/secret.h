/* Adding to the vault, for `waldo secret set` and the first run. */
#pragma once

#include "cli/core/command.h"
#include "common/store/vault.h"

/* A secret that replaces another, and names no hosts, is given the other's. */
bool secret_store(struct cli *cli, struct secret *secret, bool *replaced, struct err *err);

/* Those of the MCP server of that name, at whatever address. ERR_NOT_FOUND if there is none. */
bool secret_forget_logins(struct cli *cli, const char *server, struct err *err);
