/* waldo's events, in ACP's shapes. Pure; the caller owns what is returned. */
#pragma once

#include "client/event.h"

/* The `update` of a session/update, or NULL for an event that an editor has no place for. */
json_t *acp_update(const struct client_event *event);
json_t *acp_ending(const struct turn_ended *ended, const char *session);

/* That a call's command runs. `line` is what acp_first_line gave for the call: where it starts to read, if above 0. */
json_t *acp_started(const struct command_started *command, int64_t line);
int64_t acp_first_line(const struct tool_call *call);

/* What an edit or a write did to the file at `path`. */
json_t *acp_changed(const struct command_diff *changed, const char *path);

/* For an editor that shows a sub-agent as a session of its own, here `child`: that it has begun, the link to it from
 * its call, and that it has ended. */
json_t *acp_child_started(const struct task_started *task, const char *child);
json_t *acp_child_link(const struct task_started *task, const char *child);
json_t *acp_child_ended(const char *child, const char *stop_reason);

json_t *acp_say(const char *kind, const char *text);

/* The params of a session/request_permission. Each option's ID is the name of a `choice`. */
json_t *acp_permission(const struct question *question);

/* Whether that is a call of its own to the editor, which acp_answered ends. A held command goes on after a no, and a
 * job's call may be long over. */
bool acp_stands_alone(const struct question *question);
json_t *acp_answered(const struct question_closed *closed);
