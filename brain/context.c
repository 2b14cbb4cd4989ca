/* Making a conversation fit a budget of tokens. */
#include "brain/context.h"

#include "common/text.h"

#define TRIMMED_BYTES 240
#define DIGEST_BYTES 100      /* of each text in a digest */
#define TRANSCRIPT_BYTES 8000 /* of each text in a transcript */
#define SECTION_TOKENS 16     /* of a title */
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

int64_t context_trim(json_t *messages, int64_t target)
{
	int64_t total = messages_tokens(messages);

	for (size_t i = 0, end = unseen(messages); i < end && total > target; i++) {
		json_t *message = json_array_get(messages, i);

		if (!message_is(message, "tool"))
			continue;
		total -= message_tokens(message);
		shorten(message, TRIMMED_BYTES);
		total += message_tokens(message);
	}
	return total;
}

static const json_t *earlier_fold(const json_t *messages)
{
	const json_t *first = json_array_get(messages, 0);

	return json_object_get(first, "summary") ? first : NULL;
}

static bool is_request(const json_t *message)
{
	return json_object_get(message, "prompt") || json_object_get(message, "steer");
}

/* All that the user wrote in the first `cut` messages, or that an earlier summary kept of it, as a new array. */
static json_t *requests_before(const json_t *messages, size_t cut)
{
	const json_t *fold = earlier_fold(messages);
	json_t *requests = json_array();

	json_array_extend(requests, json_object_get(fold, "before"));
	json_array_append(requests, json_object_get(fold, "request"));
	for (size_t i = 0; i < cut; i++)
		if (is_request(json_array_get(messages, i)))
			json_array_append(requests, json_object_get(json_array_get(messages, i), "text"));
	return requests;
}

static struct bytes bytes_in(const json_t *string)
{
	return (struct bytes){json_string_value(string) ?: "", json_string_length(string)};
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
	const json_t *fold = earlier_fold(messages);
	struct bytes summary = member_bytes(fold, "summary");

	buf_add(out, summary.at, summary.n);
	buf_end_line(out);
	for (size_t i = fold ? 1 : 0; i < cut; i++)
		describe(out, json_array_get(messages, i), max);
}

static void append_within(struct buf *out, struct bytes text, int64_t tokens)
{
	text_abridge(out, text, bytes_for_tokens(text, tokens));
}

void context_transcript(struct buf *out, const json_t *messages, size_t cut, int64_t tokens)
{
	OWNED(buf) struct buf all = {0};
	OWNED(json) json_t *requests = requests_before(messages, 0);

	for (size_t max = TRANSCRIPT_BYTES; max >= DIGEST_BYTES; max /= 3) {
		buf_truncate(&all, 0);
		EACH_ITEM (request, requests)
			describe_part(&all, "User", bytes_in(request), max);
		describe_all(&all, messages, cut, max);
		if (text_tokens(buf_bytes(&all)) <= tokens)
			break;
	}
	append_within(out, buf_bytes(&all), tokens);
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

static bool has_prompt_from(const json_t *messages, size_t from)
{
	while (from < json_array_size(messages) && !json_object_get(json_array_get(messages, from), "prompt"))
		from++;
	return from < json_array_size(messages);
}

/* The last words may be only "go on", with the real request before them. So the latest are kept that fit, and one that
 * does not, to be abridged. Returns the room that is left for that one, the first. */
static int64_t keep_latest(json_t *requests, int64_t room)
{
	size_t first = json_array_size(requests);

	while (first-- > 1) {
		int64_t tokens = SECTION_TOKENS + text_tokens(bytes_in(json_array_get(requests, first)));

		if (room - tokens < SECTION_TOKENS)
			break;
		room -= tokens;
	}
	for (; json_array_size(requests) && first; first--)
		json_array_remove(requests, 0);
	return room;
}

static void add_section(struct buf *out, const char *title, struct bytes text, int64_t tokens)
{
	if (!text.n)
		return;
	buf_printf(out, "\n\n# %s\n", title);
	append_within(out, text, tokens);
}

void context_fold(json_t *messages, size_t cut, struct bytes summary, struct bytes plan, int64_t budget)
{
	OWNED(buf) struct buf text = {0}, kept = {0};
	OWNED(json) json_t *rest = json_array();
	const json_t *before = earlier_fold(messages);
	OWNED(json) json_t *requests = requests_before(messages, cut);
	bool superseded = has_prompt_from(messages, cut);
	json_t *fold = json_pack("{ss sO*}", "role", "user", "task",
	                         json_object_get(before, "task") ?: json_array_get(requests, 0));
	int64_t room = superseded ? budget / 5 : budget / 2;
	int64_t first_room = keep_latest(requests, room);
	size_t last = json_array_size(requests) - 1;

	append_within(&kept, summary, context_summary_room(budget));
	json_object_set_new(fold, "summary", json_of_bytes(buf_bytes(&kept)));
	buf_puts(&text, "[The earlier part of this conversation was summarised to save context.]");
	if (!json_equal(json_object_get(fold, "task"), json_array_get(requests, 0)))
		add_section(&text, "The user's first request", member_bytes(fold, "task"), budget / 10);
	EACH_ITEM (request, requests)
		add_section(&text,
		            request_index == last && !superseded                 ? "The user's current request"
		            : json_equal(request, json_object_get(fold, "task")) ? "The user's first request"
		                                                                 : "An earlier request",
		            bytes_in(request), request_index ? room : first_room);
	json_object_set(fold, "request", json_array_get(requests, last));
	json_array_remove(requests, last);
	json_object_set(fold, "before", requests);
	add_section(&text, "What has happened so far", buf_bytes(&kept), budget);
	add_section(&text, "Your plan", plan, budget / 8);
	json_object_set_new(fold, "text", json_of_bytes(buf_bytes(&text)));

	json_array_append_new(rest, fold);
	for (size_t i = cut; i < json_array_size(messages); i++)
		json_array_append(rest, json_array_get(messages, i));
	json_array_clear(messages);
	json_array_extend(messages, rest);
}

static bool from_user(const json_t *message)
{
	return is_request(message) || json_object_get(message, "summary");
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
