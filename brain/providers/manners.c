#include "brain/providers/manners.h"

#include <ctype.h>

#include "common/buf.h"

#define MIN_REPLY 1024

enum effort { NONE, MINIMAL, LOW, MEDIUM, HIGH, XHIGH, MAX, EFFORTS };

static const char *const efforts[EFFORTS] = {"none", "minimal", "low", "medium", "high", "xhigh", "max"};

/* These only save a refused request. NULL stands for any service, and any model. */
static const struct {
	const char *service, *in_name;
	struct manners manners;
} known[] = {
        {"deepseek", NULL, {MANNER_THOUGHT_ALWAYS}},
        {"moonshotai", NULL, {MANNER_THOUGHT_ALWAYS}},
        {"mistral", NULL, {MANNER_ALTERNATE | MANNER_THOUGHT_NEVER | MANNER_NO_STREAM_OPTIONS}},
        {"openai", NULL, {MANNER_COMPLETION_TOKENS}},
        {"azure", NULL, {MANNER_COMPLETION_TOKENS}},
        {NULL, "deepseek", {MANNER_THOUGHT_ALWAYS}},
        {NULL, "kimi", {MANNER_THOUGHT_ALWAYS}},
        {"groq", NULL, {MANNER_THOUGHT_NEVER}},
        {"cerebras", NULL, {MANNER_THOUGHT_NEVER}},
        {NULL, "stral", {MANNER_ALTERNATE}},
        {NULL, "gemma", {MANNER_ALTERNATE}},
        {NULL, "gpt-5.", {.refused_efforts = 1 << MINIMAL}},
        {NULL, "gpt-6", {.refused_efforts = 1 << MINIMAL}},
        {NULL, "gemini-flash-latest", {.refused_efforts = 1 << NONE | 1 << MINIMAL}},
};

static void adopt(struct manners *manners, unsigned flags)
{
	if (flags & MANNER_THOUGHT_ALWAYS)
		manners->flags &= ~(unsigned)MANNER_THOUGHT_NEVER;
	manners->flags |= flags;
}

struct manners manners_known(const char *service, const char *model)
{
	OWNED(mem) char *name = xformat("%s", model);
	struct manners manners = {0};

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	for (size_t i = 0; i < countof(known); i++) {
		if (known[i].service ? str_eq(known[i].service, service) : strstr(name, known[i].in_name) != NULL) {
			adopt(&manners, known[i].manners.flags);
			manners.refused_efforts |= known[i].manners.refused_efforts;
		}
	}
	return manners;
}

struct manners manners_lasting(struct manners manners)
{
	if (manners.flags & MANNER_LOW_CREDIT)
		manners.most_reply = 0;
	manners.flags &= ~(unsigned)(MANNER_NO_OLD_REASONING | MANNER_NO_IMAGES | MANNER_LOW_CREDIT);
	return manners;
}

/* It moves towards medium, which every model that has levels knows. EFFORTS if there is none. */
static enum effort level_for(const struct manners *manners, const char *wanted)
{
	enum effort level = NONE;

	while (level < EFFORTS && !str_eq(efforts[level], wanted))
		level++;
	while (level < EFFORTS && manners->refused_efforts & 1U << level)
		level = level == MEDIUM ? EFFORTS : level < MEDIUM ? level + 1 : level - 1;
	return level;
}

const char *manners_effort(const struct manners *manners, const char *wanted)
{
	enum effort level = level_for(manners, wanted);

	return level < EFFORTS ? efforts[level] : NULL;
}

/* Each of these returns false once it has nothing more to change. */

static bool refuse_level(struct manners *manners, const struct complaint *complaint)
{
	enum effort level = level_for(manners, complaint->wanted_effort);

	manners->refused_efforts |= 1U << level;
	return level < EFFORTS;
}

static bool refuse_all_levels(struct manners *manners, const struct complaint *complaint)
{
	bool asked = manners_effort(manners, complaint->wanted_effort) != NULL;

	manners->refused_efforts = ~0U;
	return asked;
}

static bool use_older_limit(struct manners *manners, UNUSED const struct complaint *complaint)
{
	bool used_newer = manners->flags & MANNER_COMPLETION_TOKENS;

	manners->flags &= ~(unsigned)MANNER_COMPLETION_TOKENS;
	return used_newer;
}

/* The limit is the largest number in the complaint below what was asked for, and is no part of a name and no error's
 * code. Google gives the first that is too large. */
static bool shorten_reply(struct manners *manners, const struct complaint *complaint)
{
	int64_t asked = manners->most_reply > 0 && manners->most_reply < complaint->reply ? manners->most_reply
	                                                                                  : complaint->reply;
	int64_t most = 0;

	for (char *at = (char *)complaint->words; (at = strpbrk(at, "0123456789"));) {
		bool alone = at == complaint->words || strchr(" (=[<,'`", at[-1]);
		int64_t number = strtoll(at, &at, 10);

		if (alone && !isalpha((unsigned char)*at) && number >= MIN_REPLY && number < asked && number > most)
			most = number - number % 8;
	}
	manners->most_reply = most ?: asked / 2;
	return manners->most_reply >= MIN_REPLY;
}

/* A complaint speaks of a row if it has one of `subjects` and, where there are any, one of `verdicts`. Both are between
 * bars. The narrower rows come first, since some servers quote the whole request. */
static const struct mend {
	const char *subjects, *verdicts, *done;
	unsigned flags;
	bool (*change)(struct manners *manners, const struct complaint *complaint);
} mends[] = {
#define MISSING "missing|must be passed back|is required"
        {"reasoning_content", MISSING, "with reasoning_content on every reply", MANNER_THOUGHT_ALWAYS},
        {"reasoning_content", MISSING, "with reasoning_content filled", MANNER_THOUGHT_ALWAYS | MANNER_THOUGHT_FILLED},
        {"thought_signature|thought signature", MISSING, "with earlier calls marked as unsigned", MANNER_SIGNED_CALLS},
        {"bound to a different conversation|`signature` in `thinking`|invalid_encrypted_content|thought signature|"
         "thought_signature|reasoningcontent|of type 'reasoning' was provided without|its required 'reasoning' item|"
         "assistant message cannot be modified",
         NULL, "without the earlier reasoning", MANNER_NO_OLD_REASONING},
        {"stream_options|include_usage", NULL, "without stream_options", MANNER_NO_STREAM_OPTIONS},
        {"must alternate|should alternate|after role 'tool'|successive user|consecutive user|message_order|"
         "provided in the same turn|must start with a user",
         NULL, "with roles that alternate", MANNER_ALTERNATE},
        {"use 'max_completion_tokens'", NULL, "with max_completion_tokens", MANNER_COMPLETION_TOKENS},
        {"max_completion_tokens", "unrecognized|unknown|unsupported|not permitted", "with max_tokens",
         .change = use_older_limit},
        {"reasoning.summary|reasoning summar|thinking.display|adaptive.display", NULL,
         "without a summary of the reasoning", MANNER_NO_SUMMARY},
        {"encrypted content is not supported", NULL, "without encrypted reasoning", MANNER_NO_SEALED_THOUGHT},
        {"cache_control|prompt_cache_key|cachepoint|prompt caching", NULL, "without hints for the cache",
         MANNER_NO_CACHE_HINTS},
        {"unsupported parameter|unrecognized request argument|unknown parameter|does not support parameter",
         "reasoning.effort|reasoning_effort|reasoningeffort|'reasoning'", "with reasoning left to the model",
         .change = refuse_all_levels},
        {"does not support thinking|adaptive thinking is not supported", NULL, "with reasoning left to the model",
         .change = refuse_all_levels},
        {"effort|thinking level|thinking_level|thinkinglevel|thinking.type|think value|reasoning is mandatory|"
         "cannot be disabled|'none' is not|'minimal' is not|'xhigh' is not|'max' is not",
         NULL, "with the nearest level of reasoning", .change = refuse_level},
        {"reasoning_content|reasoning_details|'reasoning'|\"reasoning\"|.reasoning", NULL,
         "without the reasoning fields", MANNER_THOUGHT_NEVER},
        {"can only afford", NULL, "with a reply that the account can pay for", MANNER_LOW_CREDIT, shorten_reply},
        {"max_tokens|max_completion_tokens|max_output_tokens|maxoutputtokens|maximum tokens",
         "too large|maximum|at most|less than|between|range|exceed|limit|<=", "with a shorter reply",
         .change = shorten_reply},
        {"image|multimodal|vision", NULL, "without images", MANNER_NO_IMAGES},
};

/* A chat template or a model's runner refuses with a 500. A server that is merely failing has none of these words. */
#define REFUSALS "not support|unsupported|must |should |invalid|missing|not a multimodal|unexpected role|too large"

static bool has_one_of(const char *text, const char *words)
{
	for (size_t n; *words; words += n + (words[n] == '|')) {
		OWNED(mem) char *word = xformat("%.*s", (int)(n = strcspn(words, "|")), words);

		if (strstr(text, word))
			return true;
	}
	return false;
}

static bool change(struct manners *manners, const struct mend *mend, const struct complaint *complaint)
{
	unsigned before = manners->flags;

	adopt(manners, mend->flags);
	return mend->change ? mend->change(manners, complaint) : manners->flags != before;
}

const char *manners_mend(struct manners *manners, const struct complaint *complaint, manners_matter_fn *matter,
                         void *arg)
{
	if (complaint->passing && !has_one_of(complaint->words, REFUSALS))
		return NULL;
	for (const struct mend *mend = mends; mend < mends + countof(mends); mend++) {
		if (!has_one_of(complaint->words, mend->subjects) ||
		    (mend->verdicts && !has_one_of(complaint->words, mend->verdicts)))
			continue;
		for (struct manners tried = *manners; change(&tried, mend, complaint);) {
			if (matter(arg, &tried)) {
				*manners = tried;
				return mend->done;
			}
		}
	}
	return NULL;
}
