/* The parts of the appcontainer tier. */
#pragma once

#include "hands/windows/windows.h"

#include "hands/sandbox/tier.h"

#define CAPABILITY_INTERNET "S-1-15-3-1"
#define CAPABILITY_PRIVATE_NETWORK "S-1-15-3-3"
#define TIDY_MS 60000

struct sandbox {
	const struct paths *paths;
	struct loop *loop;
	struct ledger *ledger;
	struct timer *tidier;
	struct scanner *scanner;
	os_handle services;    /* a job, which ends them with hands */
	const char *brain_sid; /* set once the tier is proved */
	bool declined;         /* the config chose the host tier, so no AppContainer is made at all */
	bool proof_tried;
	struct arena arena;
};

/* sandbox_windows.c */
struct strs service_environment(struct arena *arena);

/* rules_windows.c: puts a command's rules into access lists. Blocks. */
bool rules_apply(struct ledger *ledger, const struct launch *launch, struct arena *arena,
                 struct containment *containment, struct err *err);

/* review_windows.c: the guarded files that were changed since the journal's last step at the start. Both block. */
int64_t review_begin(const struct step_spec *step);
struct strs review_end(const struct launch *launch, int64_t *since, struct arena *arena);

/* freeze_windows.c */
struct frozen {
	os_handle *at;
	size_t n;
};

bool job_freeze(os_handle job, struct frozen *frozen, struct arena *arena);
void job_thaw(struct frozen *frozen);
int64_t job_population(os_handle job);
