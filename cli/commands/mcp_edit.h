/* Changing a list of MCP servers and nothing else in its file: comments, order and line ends stay. Pure. */
#pragma once

#include "common/arena.h"
#include "common/json.h"

/* `text` is UTF-8, and is changed only on success. A server is removed by either of its names. */
bool servers_add(struct buf *text, const char *name, const json_t *entry, struct err *err);
bool servers_remove(struct buf *text, const char *name, struct err *err);

/* The identifier of the server that has either name, or NULL. */
const char *servers_identifier(struct bytes text, const char *name, struct arena *arena);
