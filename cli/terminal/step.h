/* One call of a tool, as a compact line with the end of its output. Pure. */
#pragma once

#include "cli/terminal/palette.h"
#include "cli/terminal/scrub.h"
#include "proto/messages.h"

enum step_state { STEP_WAITING, STEP_RUNNING, STEP_SUCCEEDED, STEP_FAILED };

/* A command's output, split anywhere, as a terminal would be left with it. Set the first member and zero the rest. */
struct step_log {
	struct buf *text; /* safe */
	struct scrub scrubs[2];
	bool after_return;
};

void step_log_add(struct step_log *log, struct bytes bytes);

struct step {
	char *call;      /* the model's ID for it; NULL if the model's result will not end it */
	int64_t command; /* hands' number for it; 0 until it starts */
	enum step_state state;
	int64_t started_ms; /* moved on by each wait for an answer */
	char *question;     /* that it is held for */
	int64_t held_ms;    /* since when */
	bool is_users;      /* the user ran it, to see its output */
	bool is_job;        /* it went on after its result */
	char *result;       /* as the model got it */

	/* A call of `task` names a sub-agent. The steps of that one bear its name, and once they end are its `deeds`.
	 */
	char *names, *agent;
	struct buf deeds;
	size_t deed_count;

	/* All safe text. */
	struct buf label, outcome, output, notes, diff;
	struct step_log log;
	bool output_cut;

	struct step *next;
};

/* What the model says of a step is shown only until hands has said otherwise. */
void step_called(struct step *step, const struct tool_call *call);
void step_started(struct step *step, const struct command_started *started, const char *workspace);
void step_delegated(struct step *step, const struct task_started *started, int64_t now_ms);
void step_diffed(struct step *step, const struct command_diff *diff);
void step_output(struct step *step, const struct command_output *output);
void step_held(struct step *step, const struct question *question, int64_t now_ms);
void step_released(struct step *step, int64_t now_ms);
void step_ended(struct step *step, const struct command_ended *ended);
void step_refused(struct step *step, const struct command_refused *refused);
void step_answered(struct step *step, const struct tool_result *result, int64_t now_ms);

/* Whether it ran a program whose output hands keeps. */
bool step_is_command(const struct step *step);

/* Appends "exit 3", "timed out" or the like; nothing if all went well. */
void step_describe_end(struct buf *out, const struct command_ended *ended);

void step_free(struct step *step);

/* step_show.c */
struct step_style {
	const struct palette *palette;
	size_t columns;
	const char *spinner; /* marks it while it runs */
	int64_t now_ms;
	const char *opener; /* optional: the key that shows what is left out */
	bool live;          /* it will be drawn again */
	bool nested;        /* it stands under its sub-agent's name */
};

/* Appends its lines. */
void step_show(const struct step *step, struct step_style style, struct buf *out);
