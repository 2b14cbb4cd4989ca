/* What a client brings to a session: its environment, settings and vault, and the policy that
 * follows from them. None of it is stored; the client that resumes a session brings its own. */
#pragma once

#include "common/vault.h"
#include "hands/hands.h"
#include "hands/policy/policy.h"

struct setup {
	struct arena arena;
	struct session_open request;
	struct settings settings;
	struct secret_list secrets;
	const char *tier;
	bool isolated;
	struct policy *policy;
};

/* `workspace` and `scratch` are resolved. Fails if the tier that is asked for cannot run. */
struct setup *setup_new(struct hands *hands, const struct session_open *request, const char *workspace,
                        const char *scratch, struct err *err);
void setup_free(struct setup *setup);
