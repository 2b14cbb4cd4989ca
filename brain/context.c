/* Making a conversation fit a budget of tokens. */
#include "brain/context.h"

#include "common/text.h"

#define TRIMMED_BYTES 240
#define DIGEST_BYTES 100      /* of each text in a digest */
#define TRANSCRIPT_BYTES 8000 /* of each text in a transcript */
#define SLACK_BYTES 48        /* too few to be worth abridging a text for */

static bool abridge_member(json_t *object, const char *key, size_t max)
{
	OWNED(buf) struct buf shorter = {0};
	struct bytes text = member_bytes(object, key);

	if (text.n <= max + SLACK_BYTES)
		return false;
	text_abridge(&shorter, text, max);
	json_object_set_new(object, key, json_of_bytes(buf_bytes(&shorter)));
	return true;
}

static bool drop_images(json_t *message)
{
	OWNED(buf) struct buf text = {0};

	if (json_object_del(message, "images") != 0)
		return false;
	buf_printf(&text, "%s\n[image left out to save context]", member_bytes(message, "text").at);
	json_object_set_new(message, "text", json_of_bytes(buf_bytes(&text)));
	return true;
}

/* Providers parse old arguments, so they must stay JSON. */
static bool abridge_arguments(json_t *call, size_t max)
{
	OWNED(buf) struct buf text = {0};
	struct bytes before = member_bytes(call, "arguments");

	if (before.n <= 2 * max)
		return false;

	OWNED(json) json_t *arguments = json_parse(before, IGNORED);

	EACH_MEMBER (name, value, arguments)
		abridge_member(arguments, name, max / json_object_size(arguments));
	if (arguments)
		json_append(&text, arguments);
	json_object_set_new(call, "arguments", json_of_text(arguments && text.n <= 2 * max ? text.at : "{}"));
	return true;
}

static bool shorten(json_t *message, size_t max)
{
	bool changed = abridge_member(message, "text", max);

	if (max <= TRIMMED_BYTES)
		changed |= drop_images(message);
	EACH_ITEM (call, message_calls(message))
		changed |= abridge_arguments(call, max);
	if (changed)
		json_object_del(message, "tokens");
	return changed;
}

/* Where the results that the model has yet to see begin; notes may follow them. */
static size_t unseen(const json_t *messages)
{
	size_t at = json_array_size(messages);

	while (at && !message_is(json_array_get(messages, at - 1), "assistant") &&
	       !json_object_get(json_array_get(messages, at - 1), "prompt"))
		at--;
	return at;
}

/* The same after a new prompt, which may follow a turn that was stopped, or a command of the user's own. */
static size_t unanswered(const json_t *messages)
{
	size_t at = json_array_size(messages);

	while (at && (!message_is(json_array_get(messages, at - 1), "assistant") ||
	              json_object_get(json_array_get(messages, at - 1), "by_user")))
		at--;
	return at;
}

int64_t context_trim(json_t *messages, int64_t target)
{
	int64_t total = messages_tokens(messages);

	for (size_t i = 0, end = unanswered(messages); i < end && total > target; i++) {
		json_t *message = json_array_get(messages, i);

		if (!message_is(message, "tool"))
			continue;
		total -= message_tokens(message);
		shorten(message, TRIMMED_BYTES);
		total += message_tokens(message);
	}
	return total;
}

const json_t *context_earlier_fold(const json_t *messages)
{
	const json_t *first = json_array_get(messages, 0);

	return json_object_get(first, "summary") ? first : NULL;
}

size_t context_cut(const json_t *messages, int64_t keep)
{
	size_t cut = unseen(messages) ? unseen(messages) - 1 : 0;
	int64_t kept = 0;

	for (size_t i = json_array_size(messages); i-- > 0;) {
		json_t *message = json_array_get(messages, i);

		kept += message_tokens(message);
		if (kept > keep)
			break;
		if (i < cut && !message_is(message, "tool"))
			cut = i;
	}
	return cut > 1 ? cut : 0;
}

static void describe_part(struct buf *out, const char *who, struct bytes text, size_t max)
{
	if (!text.n)
		return;
	buf_printf(out, "%s: ", who);
	if (max > DIGEST_BYTES) {
		text_abridge(out, text, max);
	} else {
		text_visible_line(out, (struct bytes){text.at, text_cut(text, max)});
		buf_puts(out, text.n > max ? "..." : "");
	}
	buf_puts(out, "\n");
}

static void describe(struct buf *out, const json_t *message, size_t max)
{
	const char *who = message_is(message, "user")          ? "User"
	                  : message_is(message, "assistant")   ? "Assistant"
	                  : json_object_get(message, "failed") ? "Failure"
	                                                       : "Result";

	describe_part(out, who, member_bytes(message, "text"), max);
	EACH_ITEM (call, message_calls(message)) {
		buf_puts(out, "Called ");
		describe_part(out, member_bytes(call, "name").at, member_bytes(call, "arguments"), max);
	}
}

static void describe_all(struct buf *out, const json_t *messages, size_t cut, size_t max)
{
	const json_t *fold = context_earlier_fold(messages);
	struct bytes summary = member_bytes(fold, "summary");

	buf_add(out, summary.at, summary.n);
	buf_end_line(out);
	for (size_t i = fold ? 1 : 0; i < cut; i++)
		describe(out, json_array_get(messages, i), max);
}

void context_append_within(struct buf *out, struct bytes text, int64_t tokens)
{
	text_abridge(out, text, bytes_for_tokens(text, tokens));
}

void context_transcript(struct buf *out, const json_t *messages, size_t cut, int64_t tokens)
{
	OWNED(buf) struct buf all = {0};
	const json_t *fold = context_earlier_fold(messages);

	for (size_t max = TRANSCRIPT_BYTES; max >= DIGEST_BYTES; max /= 3) {
		buf_truncate(&all, 0);
		EACH_ITEM (text, json_object_get(fold, "before"))
			describe_part(&all, "User", bytes_of(json_string_value(text)), max);
		describe_part(&all, "User", member_bytes(fold, "request"), max);
		describe_all(&all, messages, cut, max);
		if (text_tokens(buf_bytes(&all)) <= tokens)
			break;
	}
	context_append_within(out, buf_bytes(&all), tokens);
}

void context_digest(struct buf *out, const json_t *messages, size_t cut, int64_t tokens)
{
	OWNED(buf) struct buf all = {0};

	describe_all(&all, messages, cut, DIGEST_BYTES);

	struct bytes rest = buf_bytes(&all);
	const char *end;

	for (int64_t excess = text_tokens(rest) - tokens; excess > 0 && (end = memchr(rest.at, '\n', rest.n));) {
		struct bytes line = {rest.at, (size_t)(end + 1 - rest.at)};

		excess -= text_tokens(line) - 1; /* each line's estimate is rounded up */
		rest = (struct bytes){end + 1, rest.n - line.n};
	}
	buf_add(out, rest.at, rest.n);
}

int64_t context_summary_room(int64_t budget)
{
	return budget / 6;
}

static bool from_user(const json_t *message)
{
	return json_object_get(message, "prompt") || json_object_get(message, "steer") ||
	       json_object_get(message, "summary");
}

/* Lowers a common cap on the length of the chosen messages until all fit. Each round starts from
 * the original texts, so that a note counts all that is missing. */
static bool squeeze_some(json_t *messages, int64_t budget, bool users_too)
{
	OWNED(json) json_t *originals = json_copy(messages);
	size_t max = (size_t)(budget > 0 ? budget : 0) * 4;

	while (messages_tokens(messages) > budget) {
		if (max == TRIMMED_BYTES)
			return false;
		max = max * 3 / 4 > TRIMMED_BYTES ? max * 3 / 4 : TRIMMED_BYTES;
		EACH_ITEM (original, originals) {
			OWNED(json) json_t *copy = users_too || !from_user(original) ? json_deep_copy(original) : NULL;

			if (copy && shorten(copy, max))
				json_array_set(messages, original_index, copy);
		}
	}
	return true;
}

enum squeeze context_squeeze(json_t *messages, int64_t budget)
{
	if (squeeze_some(messages, budget, false))
		return SQUEEZE_SPARED_USER;
	return squeeze_some(messages, budget, true) ? SQUEEZE_CUT_USER : SQUEEZE_FAILED;
}

bool context_drop_reasoning(json_t *messages)
{
	bool any = false;

	EACH_ITEM (message, messages) {
		if (json_object_del(message, "reasoning") == 0) {
			json_object_del(message, "tokens");
			any = true;
		}
	}
	return any;
}
