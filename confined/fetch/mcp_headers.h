/* The HTTP headers that MCP's 2026-07-28 revision repeats from a message. Pure. */
#pragma once

#include "common/arena.h"
#include "common/json.h"

/* The revision that the message names for itself, or NULL: earlier ones agree on it in a handshake. */
const char *mcp_revision(const json_t *message);

/* Removes from a tools/list result each tool with an x-mcp-header that the revision forbids, and says if it had any. */
bool mcp_drop_unsendable(json_t *result);

/* Adds the tools of a tools/list result to `schemas`, by name. */
void mcp_learn_tools(json_t *schemas, const json_t *result);

/* Appends "Name: value" lines for the revision, the method, its subject, and each argument whose
 * schema has x-mcp-header. */
void mcp_mirror(const json_t *message, const json_t *schemas, struct arena *arena, struct strs *headers);

/* Appends the header, with a value that HTTP cannot carry as it is in MCP's Base64 form. */
void mcp_header(const char *name, struct bytes value, struct arena *arena, struct strs *headers);

/* Appends the user's own "Name: value" lines. An error never repeats one, since they hold keys. */
bool mcp_parse_headers(const char *lines, struct arena *arena, struct strs *headers, struct err *err);
bool mcp_has_authorization(struct strs headers);
