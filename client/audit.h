/* Reading the audit log's files, for `waldo audit` and the web API. */
#pragma once

#include "common/json.h"
#include "common/store/ledger.h"

#define AUDIT_USUAL_LIMIT 50

typedef void audit_line_fn(void *arg, struct bytes line);

/* Visits the last `limit` lines (0: all), oldest first. `session`, the start of an ID, is optional. */
bool audit_last(const struct paths *paths, const char *session, int64_t limit, audit_line_fn *visit, void *arg,
                struct err *err);

struct audit_verdict {
	bool intact;
	struct err problem;
	struct ledger_summary summary;
	char public_key[2 * crypto_sign_PUBLICKEYBYTES + 1]; /* empty if there is none yet */
};

struct audit_verdict audit_judge(const struct paths *paths);
json_t *audit_verdict_json(const struct audit_verdict *verdict);
