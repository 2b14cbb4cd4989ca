/* Asking the brain for the provider's models, and the words for what it says. */
#pragma once

#include "cli/core/command.h"
#include "common/json.h"

/* Set the first members and zero the rest. It must not move until it is released. */
struct model_query {
	struct cli *cli;
	loop_fn *answered; /* optional */
	void *arg;

	struct session_info session;
	struct following following;
	bool over;
	json_t *answer; /* as brain/models/survey.h has it; NULL, with `err` set, if it failed */
	struct err err;
	bool names_no_model;
};

/* Starts a turn of kind `models`, with `mode` as its prompt, in a session of its own that is not stored. */
bool model_query_start(struct model_query *query, struct session_open options, const char *mode, struct err *err);
void model_query_release(struct model_query *query);

/* "200k window · $3.00 in, $15.00 out", as far as that is known. */
const char *model_summary(const json_t *model, struct arena *arena);

/* Fetches both sources anew, and says on stderr what is then known of the model in use. */
void models_learn(struct cli *cli);
