/* The requests that hands serves. Each handler answers its call, now or later. */
#pragma once

#include "hands/peer.h"

typedef void route_fn(struct peer *peer, struct call *call);

route_fn route_request;

route_fn on_hello;                                          /* peer.c */
route_fn on_ping, on_status, on_stop, on_probe;             /* service.c */
route_fn on_session_open, on_session_set, on_session_close; /* requests.c */
route_fn on_sessions, on_session_delete, on_session_export; /* requests.c */
route_fn on_subscribe;                                      /* events.c */
route_fn on_turn, on_turn_cancel, on_dial;                  /* turn.c */
route_fn on_questions, on_answer;                           /* question.c */
route_fn on_grants, on_grant_revoke;                        /* grants.c */
route_fn on_exec, on_input;                                 /* exec.c */
route_fn on_job;                                            /* job.c */
route_fn on_tool;                                           /* tool.c */
route_fn on_plugins;                                        /* plugins.c */
route_fn on_journal_read, on_journal_change, on_adopt;      /* relay.c */
