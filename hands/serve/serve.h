/* The requests that reach down through all of hands: a session's life, its turns, and its commands. */
#pragma once

#include "hands/session/session.h"

/* service.c */
route_fn on_ping, on_status, on_stop, on_probe;
void hands_stop(struct hands *hands); /* cancels all work, and ends the loop once it is over */

/* sessions.c */
route_fn on_session_open, on_session_set, on_session_close, on_sessions, on_session_delete, on_session_export;
void session_leave(struct session *session, struct peer *peer);

/* turn.c */
route_fn on_turn, on_turn_cancel, on_dial;
void turn_stop(struct session *session);   /* cancels the turn, if there is one */
void turn_settle(struct session *session); /* ends it, if it is over and its commands have ended */

/* exec.c, tool.c, job.c and plugins.c */
route_fn on_exec, on_input, on_tool, on_job, on_plugins;
bool plugins_configured(const struct caller *caller);
