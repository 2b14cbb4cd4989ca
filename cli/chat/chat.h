/* The conversation at the terminal. Callbacks only take note; what waits for hands runs from its main loop. */
#pragma once

#include "cli/chat/recall.h"
#include "cli/core/command.h"
#include "cli/terminal/asker.h"
#include "cli/terminal/view.h"

struct queued {
	char *text;
	struct queued *next;
};

struct chat {
	struct cli *cli;
	struct session_open request; /* for this session and the next, so with /model's changes */
	struct session_info session;
	struct following following;
	const char *model; /* of the turns that start here; another client may use another */
	bool used;         /* the session has had a turn, and so can be resumed */
	bool turn_is_own;  /* the next to start was typed here, so its prompt is on show */

	struct console *console;
	struct asker *asker;
	struct timer *tick;
	struct view view;
	struct editor editor;
	struct recall recall;
	struct buf hint; /* under the editor, until the next key */

	struct queued *queue; /* entered during a turn */
	bool stopping, leaving_next, leaving;
};

#define chat_say(chat, ...) view_note(&(chat)->view, "", __VA_ARGS__)

/* Adds lines that are safe already to the transcript, and shows it. */
void chat_show(struct chat *chat, struct bytes lines);

/* Moves to another session: a stored one, or with NULL a new one. On failure the present one stays. */
bool chat_switch(struct chat *chat, const char *id, struct err *err);

/* Catches up with a move of the folder that waldo was started in. */
void chat_follow_folder(struct chat *chat);

/* Starts the pair and resumes the session, if hands has gone away. */
bool chat_reconnect(struct chat *chat, struct err *err);
bool chat_turn(struct chat *chat, enum turn_kind kind, const char *prompt, struct err *err);

/* input.c: the console's callbacks, whose `arg` is the chat. */
void chat_key(void *arg, struct key key);
void chat_paint(void *arg, struct canvas *canvas);
void chat_interrupt(void *arg);

/* slash.c */
bool slash_is_command(const char *line);
bool slash_run(struct chat *chat, const char *line, struct err *err);
struct strs slash_names(struct arena *arena);

/* Appends a line for each command that starts with `typed`. */
void slash_describe(struct buf *out, const char *typed, const struct palette *palette);
