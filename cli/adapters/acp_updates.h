/* Between ACP's shapes and waldo's. Pure; the caller owns what is returned. */
#pragma once

#include "client/event.h"

/* The `update` of a session/update, or NULL for an event that an editor has no place for. */
json_t *acp_update(const struct client_event *event);
json_t *acp_ending(const struct turn_ended *ended, const char *session);

json_t *acp_say(const char *kind, const char *text);

/* The params of a session/request_permission. Each option's ID is the name of a `choice`. */
json_t *acp_permission(const struct question *question);

/* Whether that is a call of its own to the editor, which acp_answered ends. A held command goes on after a no, and a
 * job's call may be long over. */
bool acp_stands_alone(const struct question *question);
json_t *acp_answered(const struct question_closed *closed);

/* Appends a prompt's content blocks as text. */
bool acp_prompt(const json_t *blocks, struct buf *text, struct err *err);

/* Appends an editor's list of MCP servers as an `mcpServers` file; nothing if it is empty. */
void acp_servers(const json_t *servers, struct buf *file);
