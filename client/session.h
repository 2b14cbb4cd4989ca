/* Opening a session, starting its turns and following its events. */
#pragma once

#include "client/client.h"

/* Completes options that hold what the user gave (`env`, `settings`, `grants` and the switches) with the current folder
 * as the workspace, the umask and the vault's key. Paths in `grants` become absolute. */
bool session_prepare(const struct paths *paths, struct session_open *options, struct arena *arena, struct err *err);

/* For a client that stays: the options are for the current folder, also once that has been renamed or moved. */
void session_keep_folder(struct session_open *options, struct arena *arena);

/* The options hold only for what this connection starts, so each resumption must bring them again.
 * ERR_GRANT if a grant is malformed. */
bool session_start(struct client *client, const struct session_open *options, struct session_info *session,
                   struct arena *arena, struct err *err);

/* Set the first members and zero the rest. It must not move, or go, while hands may still answer. */
struct following {
	event_fn *event;
	void *arg;
	/* All three are optional. `why` is NULL at the end of a `history_only` subscription. */
	void (*over)(void *arg, const struct err *why);
	void (*refused)(void *arg, const struct err *why); /* a turn did not start */
	loop_fn *replayed;
	int64_t deadline_ms;

	struct conn *conn;
	struct subscribe from; /* `after` is the last event seen */
	int64_t subscription;  /* 0 once it has ended */
	bool replaying;
};

/* Takes the place of any earlier subscription. With `replay`, `replaying` holds until the stored events have come. */
void follow_session(struct following *following, struct conn *conn, struct subscribe from, bool replay);
void follow_stop(struct following *following);

/* In the session that is followed. None waits: the events tell what came of it. */
void follow_send_turn(struct following *following, struct turn turn);
void follow_start_turn(struct following *following, enum turn_kind kind, const char *prompt);
void follow_cancel_turn(const struct following *following);
