/* What hands sends while a request is open: a session's events, a command's output, the journal's listings. */
#pragma once

#include "common/json.h"
#include "proto/frame.h"

/* clang-format off */
#define CLIENT_EVENTS(X) \
	X(turn_started) X(turn_ended) X(text) X(reasoning) X(tool_call) X(tool_result) X(plan) X(usage) X(notice) \
	X(command_started) X(command_output) X(command_ended) X(command_refused) X(question) X(question_closed) \
	X(task_started) X(named_prompts) X(steered) X(command_diff) X(rewound) X(tool_image) \
	X(output) X(journal_info) X(history_step) X(diff_text) X(file_effect)
/* clang-format on */

/* The member that is named for the event's type points to its body, and the others are NULL. All are NULL if it is
 * malformed, or of a type that this release does not know. */
struct client_event {
	const struct frame *frame;
	struct arena arena;
#define MEMBER(type) const struct type *type; /* NOLINT(bugprone-macro-parentheses) */
	CLIENT_EVENTS(MEMBER)
#undef MEMBER
};

/* The event lives until this returns. */
typedef void event_fn(void *arg, const struct client_event *event);

/* Reads the frame, and calls `take` with it. */
void event_deliver(const struct frame *frame, event_fn *take, void *arg);

/* A session's event, as `waldo run --json` and the web API give it. */
json_t *event_to_json(const struct frame *event, const char *session);
