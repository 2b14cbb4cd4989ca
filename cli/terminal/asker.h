/* Puts hands' questions to the person at the terminal, one at a time, and sends the answers. */
#pragma once

#include "cli/terminal/editor.h"
#include "client/client.h"

struct asker;

struct asker_ops {
	loop_fn *interrupted; /* Ctrl-C or Esc; the question still waits */
	loop_fn *idle;        /* optional: the last question has gone */
};

/* With no console, it opens its own while it has a question. Given one, it relies on asker_key and asker_paint.
 * Typing goes to `words`, if given, and stays there unless it is sent with a refusal. */
struct asker *asker_new(struct client *client, struct console *console, struct editor *words,
                        const struct asker_ops *ops, void *arg);
void asker_free(struct asker *asker);

void asker_add(struct asker *asker, const struct question *question);

/* Takes note of `question` and `question_closed`. */
void asker_event(struct asker *asker, const struct client_event *event);

/* For a client that gets no events: forgets the questions that are not among these. */
void asker_keep(struct asker *asker, struct question_list waiting);
bool asker_busy(const struct asker *asker);

/* Meanwhile no further question is put, and those that wait do not make it busy. */
void asker_postpone(struct asker *asker, bool postponed);
bool asker_has_postponed(const struct asker *asker);

void asker_deny(struct asker *asker);  /* the question on show, if any */
void asker_clear(struct asker *asker); /* forgets them all, unanswered */

/* Whether the key was meant for a question. */
bool asker_key(struct asker *asker, struct key key);
void asker_paint(struct asker *asker, struct canvas *canvas);

/* The console that it has open, if any: other output must go through it. */
struct console *asker_console(const struct asker *asker);
