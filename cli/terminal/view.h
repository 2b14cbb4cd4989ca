/* A session's events as a transcript, and as the live lines of what is still going on. Pure. */
#pragma once

#include "cli/terminal/prose.h"
#include "cli/terminal/step.h"
#include "client/event.h"

/* What the transcript ends with, which decides whether a blank line comes next. */
enum view_part { PART_NOTHING, PART_PROMPT, PART_TEXT, PART_STEP, PART_PLAN, PART_NOTE };

/* Tokens, and their cost. Those that were cached count as input too. */
struct spending {
	int64_t input, cached, output;
	struct bill bill;
};

/* Set the first members and zero the rest. */
struct view {
	const struct palette *palette;
	size_t columns; /* 0: not a terminal */
	const char *workspace;
	const char *undo;   /* the command that takes a turn back */
	bool shows_prompts; /* the user's own */
	bool holds_answer;  /* the last text of a turn is left out, being printed elsewhere */
	const char *resume; /* optional: the command that goes on with a session */
	const char *opener; /* optional: the key that opens a step. With one, `past` is kept */

	struct buf transcript; /* final lines, for the caller to take */
	bool running;
	enum turn_kind kind;
	struct spending spent, spent_by_agents; /* in all turns seen */
	struct spending spent_last;             /* in the last that used a model */
	struct bill total; /* the conversation's, with the turns that were not seen or were rewound */
	struct step *past; /* the latest steps, from the last back */
	int64_t context_used, context_size;

	enum view_part last;
	int64_t started_ms;
	struct prose prose;
	bool turn_has_spent;
	struct buf held, thought;
	struct buf steered; /* messages that the model has yet to see; a NUL ends each */
	struct step *steps;
};

void view_event(struct view *view, const struct client_event *event, int64_t now_ms);

/* Takes the conversation's total, unless it knows a later one. */
void view_take_total(struct view *view, struct bill total);

/* Adds a line of the front end's own, made safe; lines that are safe already; and a prompt. */
void view_note(struct view *view, const char *colour, const char *fmt, ...) PRINTF(3, 4);
void view_lines(struct view *view, struct bytes lines);
void view_prompt(struct view *view, const char *prompt);
void view_attached(struct view *view, const char *name); /* to the last prompt */
void view_started_prompt(struct view *view, const struct turn_started *started);

/* What is typed before the prompt of such a turn. */
const char *view_mark_of(enum turn_kind kind);

/* Appends the text and the steps that are not final. */
void view_live(const struct view *view, int64_t now_ms, struct buf *out);

/* These append part of a line: "⠹ working 3 s", and " · 12.0k tokens · $0.04 · 91% of context left". */
void view_activity(const struct view *view, int64_t now_ms, struct buf *out);
void view_usage(const struct view *view, struct buf *out);
void view_tokens(const struct view *view, struct buf *out); /* the first part of that */
void view_cost(const struct view *view, struct buf *out);   /* the second, unless nothing is known to be spent */
void view_count(struct buf *out, int64_t count);            /* "12.0k" */

int view_context_left(const struct view *view); /* in per cent; -1 if it is not known */

/* The latest command that the turn waits for, or NULL. */
const struct step *view_running_command(const struct view *view);

/* Makes all that is live final, as when the connection is lost. */
void view_settle(struct view *view);

/* For a change of session: forgets the tokens and the past steps. */
void view_forget(struct view *view);
void view_release(struct view *view);
