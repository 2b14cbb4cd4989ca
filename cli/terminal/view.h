/* A session's events as a transcript, and as the live lines of what is still going on. Pure. */
#pragma once

#include "cli/terminal/prose.h"
#include "cli/terminal/step.h"
#include "client/event.h"

/* What the transcript ends with, which decides whether a blank line comes next. */
enum view_part { PART_NOTHING, PART_PROMPT, PART_TEXT, PART_STEP, PART_PLAN, PART_NOTE };

/* Set the first members and zero the rest. */
struct view {
	const struct palette *palette;
	size_t columns; /* 0: not a terminal */
	const char *workspace;
	const char *undo;   /* the command that takes a turn back */
	bool shows_prompts; /* the user's own */
	bool holds_answer;  /* the last text of a turn is left out, being printed elsewhere */

	struct buf transcript; /* final lines, for the caller to take */
	bool running;
	int64_t tokens; /* of all turns seen */
	int64_t context_used, context_size;

	enum view_part last;
	int64_t started_ms;
	struct prose prose;
	struct buf held, thought;
	struct step *steps;
};

void view_event(struct view *view, const struct client_event *event, int64_t now_ms);

/* Adds a line of the front end's own, made safe; lines that are safe already; and a prompt. */
void view_note(struct view *view, const char *colour, const char *fmt, ...) PRINTF(3, 4);
void view_lines(struct view *view, struct bytes lines);
void view_prompt(struct view *view, const char *prompt);

/* Appends the text and the steps that are not final. */
void view_live(const struct view *view, int64_t now_ms, struct buf *out);

/* These append part of a line: "⠹ working 3 s", and " · 12.0k tokens · 91% of context left". */
void view_activity(const struct view *view, int64_t now_ms, struct buf *out);
void view_usage(const struct view *view, struct buf *out);

/* Makes all that is live final, as when the connection is lost. */
void view_settle(struct view *view);
void view_release(struct view *view);
