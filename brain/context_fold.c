/* The message that stands in for summarised ones. It keeps the user's own words, which a summary might get wrong: the
 * first request, the latest, and since that may be only "go on", what came just before it and what was added to it. */
#include "brain/context.h"

#define TITLE_TOKENS 8

static void add_section(struct buf *out, const char *title, struct bytes text, int64_t tokens)
{
	if (!text.n)
		return;
	buf_printf(out, "\n\n# %s\n", title);
	context_append_within(out, text, tokens);
}

static struct bytes bytes_in(const json_t *string)
{
	return (struct bytes){json_string_value(string) ?: "", json_string_length(string)};
}

static void take_words(json_t *fold, const json_t *message)
{
	json_t *before = json_object_get(fold, "before"), *added = json_object_get(fold, "added");
	json_t *text = json_object_get(message, "text"), *images = json_object_get(message, "images");

	if (json_object_get(message, "steer"))
		json_array_append(added, text);
	if (!json_object_get(message, "prompt"))
		return;
	if (!json_object_get(fold, "task"))
		json_object_set(fold, "task", text);
	else if (!json_equal(json_object_get(fold, "request"), json_object_get(fold, "task")))
		json_array_append(before, json_object_get(fold, "request"));
	json_array_extend(before, added);
	json_array_clear(added);
	json_object_set(fold, "request", text);
	json_object_del(fold, "images");
	if (images)
		json_object_set(fold, "images", images);
}

static json_t *list_in(const json_t *fold, const char *key)
{
	return json_copy(json_object_get(fold, key)) ?: json_array();
}

static json_t *words_before(const json_t *messages, size_t cut)
{
	const json_t *earlier = context_earlier_fold(messages);
	json_t *fold =
	        json_pack("{ss sO* sO* sO* so so}", "role", "user", "task", json_object_get(earlier, "task"), "request",
	                  json_object_get(earlier, "request"), "images", json_object_get(earlier, "images"), "before",
	                  list_in(earlier, "before"), "added", list_in(earlier, "added"));

	for (size_t i = 0; i < cut; i++)
		take_words(fold, json_array_get(messages, i));
	return fold;
}

/* Drops the oldest until the rest fit. No one of them takes all the room. */
static void add_latest(struct buf *out, const char *title, json_t *texts, int64_t room)
{
	int64_t each = room * 2 / 3;
	size_t first = json_array_size(texts);

	for (; first; first--) {
		int64_t tokens = text_tokens(bytes_in(json_array_get(texts, first - 1)));

		if ((room -= TITLE_TOKENS + (tokens < each ? tokens : each)) < 0)
			break;
	}
	while (first--)
		json_array_remove(texts, first);
	EACH_ITEM (text, texts)
		add_section(out, title, bytes_in(text), each);
}

static bool has_prompt_from(const json_t *messages, size_t from)
{
	while (from < json_array_size(messages) && !json_object_get(json_array_get(messages, from), "prompt"))
		from++;
	return from < json_array_size(messages);
}

static void add_words(struct buf *out, json_t *fold, bool superseded, int64_t budget)
{
	if (!json_equal(json_object_get(fold, "task"), json_object_get(fold, "request")))
		add_section(out, "The user's first request", member_bytes(fold, "task"), budget / 10);
	add_latest(out, "An earlier request", json_object_get(fold, "before"), budget / 10);
	add_section(out, superseded ? "An earlier request" : "The user's current request",
	            member_bytes(fold, "request"), superseded ? budget / 10 : budget / 2);
	if (json_array_size(json_object_get(fold, "images")) * IMAGE_TOKENS > (size_t)(superseded ? 0 : budget / 3) &&
	    json_object_del(fold, "images") == 0)
		buf_puts(out, "\n[image left out to save context]");
	add_latest(out, "The user then added", json_object_get(fold, "added"), budget / 10);
}

void context_fold(json_t *messages, size_t cut, struct bytes summary, struct bytes plan, int64_t budget)
{
	OWNED(buf) struct buf text = {0}, kept = {0};
	OWNED(json) json_t *rest = json_array();
	json_t *fold = words_before(messages, cut);

	context_append_within(&kept, summary, context_summary_room(budget));
	json_object_set_new(fold, "summary", json_of_bytes(buf_bytes(&kept)));
	buf_puts(&text, "[The earlier part of this conversation was summarised to save context.]");
	add_words(&text, fold, has_prompt_from(messages, cut), budget);
	add_section(&text, "What has happened so far", buf_bytes(&kept), budget);
	add_section(&text, "Your plan", plan, budget / 8);
	json_object_set_new(fold, "text", json_of_bytes(buf_bytes(&text)));

	json_array_append_new(rest, fold);
	for (size_t i = cut; i < json_array_size(messages); i++)
		json_array_append(rest, json_array_get(messages, i));
	json_array_clear(messages);
	json_array_extend(messages, rest);
}
