/* One call of a tool, as a compact line with the end of its output. Pure. */
#pragma once

#include "cli/terminal/palette.h"
#include "cli/terminal/scrub.h"
#include "proto/messages.h"

enum step_state { STEP_WAITING, STEP_RUNNING, STEP_SUCCEEDED, STEP_FAILED };

struct step {
	char *call;      /* the model's ID for it; NULL if the model's result will not end it */
	int64_t command; /* hands' number for it; 0 until it starts */
	enum step_state state;
	int64_t started_ms; /* moved on by each wait for an answer */
	char *question;     /* that it is held for */
	int64_t held_ms;    /* since when */

	/* All safe text. */
	struct buf label, outcome, output, notes, diff;
	struct scrub scrubs[2];
	bool after_return, output_cut;

	struct step *next;
};

/* What the model says of a step is shown only until hands has said otherwise. */
void step_called(struct step *step, const struct tool_call *call);
void step_started(struct step *step, const struct command_started *started, const char *workspace);
void step_output(struct step *step, const struct command_output *output);
void step_held(struct step *step, const struct question *question, int64_t now_ms);
void step_released(struct step *step, int64_t now_ms);
void step_ended(struct step *step, const struct command_ended *ended);
void step_refused(struct step *step, const struct command_refused *refused);
void step_answered(struct step *step, const struct tool_result *result);

/* Appends its lines. `spinner` marks it while it runs. */
void step_show(const struct step *step, const char *spinner, int64_t now_ms, const struct palette *palette,
               size_t columns, struct buf *out);
void step_free(struct step *step);
