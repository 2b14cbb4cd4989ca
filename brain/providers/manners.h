/* The ways in which a request may be written, so that a particular server takes it. A few are known by the model's
 * name. The rest are learnt from the server's refusals. Pure. */
#pragma once

#include "common/base.h"

enum manner {
	MANNER_THOUGHT_ALWAYS = 1 << 0, /* reasoning_content is on every message of the assistant's */
	MANNER_THOUGHT_FILLED = 1 << 1, /* and is never empty */
	MANNER_THOUGHT_NEVER = 1 << 2,
	MANNER_ALTERNATE = 1 << 3, /* no role twice in a row, and no user straight after a result */
	MANNER_NO_STREAM_OPTIONS = 1 << 4,
	MANNER_COMPLETION_TOKENS = 1 << 5, /* that name, for max_tokens */
	MANNER_NO_CACHE_HINTS = 1 << 6,
	MANNER_NO_SUMMARY = 1 << 7, /* of the reasoning */
	MANNER_NO_SEALED_THOUGHT = 1 << 8,
	MANNER_NO_OLD_REASONING = 1 << 9,
	MANNER_NO_IMAGES = 1 << 10,
	MANNER_SIGNED_CALLS = 1 << 11, /* Gemini is behind the server */
	MANNER_LOW_CREDIT = 1 << 12,   /* most_reply is what the account can pay for */
};

struct manners {
	unsigned flags;
	unsigned refused_efforts; /* a bit for each level */
	int64_t most_reply;       /* in tokens; 0 if none is known */
};

struct manners manners_known(const char *service, const char *model);

/* Less what answers one conversation or one moment, and says nothing of the server. */
struct manners manners_lasting(struct manners manners);

/* The level nearest to the wanted one that was not refused. NULL leaves it to the model. */
const char *manners_effort(const struct manners *manners, const char *wanted);

/* A refusal, and what the refused request asked for. */
struct complaint {
	const char *words; /* in lower case */
	bool passing;      /* by its status, it is the server's own failure */
	const char *wanted_effort;
	int64_t reply;
};

/* Whether the request would be written differently in these manners. */
typedef bool manners_matter_fn(void *arg, const struct manners *manners);

/* Changes the manners in the first way that the complaint speaks of and that matters. Returns that, as it would follow
 * "trying again", or NULL. */
const char *manners_mend(struct manners *manners, const struct complaint *complaint, manners_matter_fn *matter,
                         void *arg);
