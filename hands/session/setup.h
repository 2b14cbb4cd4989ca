/* What a client brings to a session: its environment, settings and vault, and the policy that
 * follows from them. None of it is stored; the client that resumes a session brings its own. */
#pragma once

#include "common/store/vault.h"
#include "hands/hands.h"
#include "hands/policy/policy.h"

struct setup {
	struct arena arena;
	struct session_open request;
	struct settings settings;
	struct secret_list secrets;
	struct buf sealed;       /* the vault's file, as it was when `secrets` was read */
	const char *vault_fault; /* why it no longer opens, if so; `secrets` is then empty */
	const char *tier;
	bool isolated;
	struct policy *policy;
};

/* `workspace` and `scratch` are resolved. Fails if the tier that is asked for cannot run. */
struct setup *setup_new(struct hands *hands, const struct session_open *request, const char *workspace,
                        const char *name, const char *scratch, struct err *err);
void setup_free(struct setup *setup);

/* Reads the vault again if it has changed, and says whether it had. Earlier secrets stay valid memory. */
bool setup_follow_vault(const struct hands *hands, struct setup *setup);
