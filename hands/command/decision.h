/* The second stage: what a request would be able to do, and whether that takes a question. */
#pragma once

#include "hands/command/request.h"

struct decision {
	const struct request *request;
	struct cap_list caps;  /* all that it gets beyond level A */
	struct cap_list asked; /* those of them that it was held for a question about */
	struct verdict verdict;
	bool read_only;
	const char *allowed_by; /* "policy", "flag", "grant" or "config"; NULL if the user must be asked */
};

/* Fails if no answer could allow it. The decision then has as much as was found out. */
bool decide(const struct request *request, struct arena *arena, struct decision *decision, struct err *err);

/* False for what a read-only task is never given, whatever the user has granted or would answer. */
bool decision_may_have(const struct decision *decision, const struct cap *cap);

/* The same as `decide` for a running command that has reached for more; that comes last in its `caps`. False if there
 * is nothing to add, or no answer could now: past level B, or for a write where the user has said read-only. */
bool decide_more(const struct decision *earlier, struct cap_list reached, struct arena *arena,
                 struct decision *decision);

/* What the user is asked: written from what will be carried out. `held` is the call that waits, if it is running,
 * and `input` the latest that it was given as a job. */
struct question decision_question(const struct decision *decision, const struct warden_want *held, struct bytes input,
                                  struct arena *arena);

/* Whether its secrets are in the vault, and go with its hosts. That may change while it waits. */
bool decision_check_secrets(const struct decision *decision, struct err *err);

/* Whether it has something by its client's flags; and whether `authority` is that client's, and still gives it that. */
bool decision_rests_on_flags(const struct decision *decision);
bool decision_is_within(const struct decision *decision, const struct authority *authority);

/* secrets_learn, for all that the model can read through it. */
bool decision_learn_secrets(const struct decision *decision, const struct caller *caller, struct err *err);
bool decision_learn_file(const struct decision *decision, const char *path, struct err *err); /* that it is opening */

/* What makes its output outside content, or NULL. */
const char *decision_outside(const struct decision *decision, struct arena *arena);
