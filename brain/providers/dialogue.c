/* What lets a conversation move between providers, and survive a model's bad calls. */
#include "brain/providers/dialogue.h"

#include <ctype.h>
#include <sodium.h>

#define MAX_NAME 64

void call_id_from(struct bytes seed, char id[CALL_ID_SIZE])
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	unsigned char hash[crypto_generichash_BYTES_MIN];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)seed.at, seed.n, NULL, 0);
	for (size_t i = 0; i < CALL_ID_SIZE - 1; i++)
		id[i] = alphabet[hash[i] % (sizeof(alphabet) - 1)];
	id[CALL_ID_SIZE - 1] = '\0';
}

/* A model may have called a tool by a name that the next server refuses outright. */
static const char *plain_name(const char *name, struct arena *arena)
{
	char *plain = *name ? arena_copy(arena, name, strnlen(name, MAX_NAME)) : arena_text(arena, "unnamed");

	for (char *at = plain; *at; at++)
		if (!isalpha((unsigned char)*at) && (at == plain || !strchr("0123456789-", *at)))
			*at = '_';
	return plain;
}

static bool blank(const char *text)
{
	return !text[strspn(text, " \t\r\n\f\v")];
}

struct builder {
	struct dialogue dialogue;
	const struct dialogue_reader *reader;
	struct arena *arena;
};

static struct said said_in(struct builder *builder, json_t *message, const char *if_blank)
{
	struct said said = {wire_text(message, "text"), wire_at(message, "images")};

	if (blank(said.text))
		said.text = if_blank;
	if (json_array_size(said.images) == 0)
		return (struct said){said.text};
	if (builder->reader->manners & MANNER_NO_IMAGES)
		return (struct said){arena_format(builder->arena, "%s\n(This model cannot see images.)", said.text)};
	return said;
}

/* Among the results that follow message `after`. */
static json_t *result_of(json_t *messages, size_t after, const char *id)
{
	json_t *message;

	while (wire_is(message = json_array_get(messages, ++after), "role", "tool"))
		if (wire_is(message, "call", id))
			return message;
	return NULL;
}

static struct past_call past_call(struct builder *builder, json_t *call, json_t *result, bool own)
{
	struct past_call past = {
	        .id = wire_text(call, "id"),
	        .name = plain_name(wire_text(call, "name"), builder->arena),
	        .arguments = wire_text(call, "arguments"),
	        .result = said_in(builder, result, result ? "(no output)" : "(the outcome is unknown)"),
	        .failed = !result || json_is_true(wire_at(result, "failed")),
	};

	past.input = json_loads(past.arguments, JSON_ALLOW_NUL, NULL);
	if (!json_is_object(past.input)) {
		json_decref(past.input);
		past.input = json_object();
		past.arguments = "{}";
	}
	if (!own) {
		char *id = arena_alloc(builder->arena, CALL_ID_SIZE);

		call_id_from(bytes_of(past.id), id);
		past.id = id;
	}
	return past;
}

static struct dialogue_entry assistant_entry(struct builder *builder, json_t *messages, size_t index,
                                             bool keep_reasoning)
{
	json_t *message = json_array_get(messages, index), *calls = wire_at(message, "calls");
	bool own = wire_is(message, "origin", builder->reader->origin);
	struct dialogue_entry entry = {
	        .assistant = true,
	        .by_user = wire_at(message, "by_user"),
	        .said = {said_in(builder, message, json_array_size(calls) > 0 ? "" : "(no reply)").text},
	        .reasoning = own && keep_reasoning ? wire_at(message, "reasoning") : NULL,
	};

	EACH_ITEM (call, calls)
		*LIST_PUSH(builder->arena, entry.calls) =
		        past_call(builder, call, result_of(messages, index, wire_text(call, "id")), own);
	return entry;
}

static json_t *joined_images(struct builder *builder, json_t *first, json_t *second)
{
	if (!first || !second)
		return first ?: second;

	json_t *both = json_copy(first);

	json_array_extend(both, second);
	builder->dialogue.lists = builder->dialogue.lists ?: json_array();
	json_array_append_new(builder->dialogue.lists, both);
	return both;
}

/* The user's messages are joined. Elsewhere a word is put in the mouth of whoever should have spoken. */
static void add_alternating(struct builder *builder, struct dialogue_entry entry, bool from_start)
{
	struct dialogue *dialogue = &builder->dialogue;
	struct dialogue_entry *last = dialogue->n > 0 ? &dialogue->at[dialogue->n - 1] : NULL;
	json_t *images = NULL;

	if (!entry.assistant && last && !last->assistant) {
		last->said = (struct said){arena_format(builder->arena, "%s\n\n%s", last->said.text, entry.said.text),
		                           joined_images(builder, last->said.images, entry.said.images)};
		return;
	}
	if (!entry.assistant && last && last->calls.n > 0)
		*LIST_PUSH(builder->arena, *dialogue) = (struct dialogue_entry){true, .said = {"I have the results."}};
	else if (entry.assistant && (last ? last->assistant && last->calls.n == 0 : from_start))
		*LIST_PUSH(builder->arena, *dialogue) = (struct dialogue_entry){.said = {"Go on."}};
	FOR_EACH (call, entry.calls) {
		images = joined_images(builder, images, call->result.images);
		call->result.images = NULL;
	}
	*LIST_PUSH(builder->arena, *dialogue) = entry;
	if (images)
		add_alternating(builder, (struct dialogue_entry){.said = {RESULT_IMAGES, images}}, from_start);
}

struct dialogue dialogue_build(json_t *messages, size_t from, const struct dialogue_reader *reader, struct arena *arena)
{
	struct builder builder = {.reader = reader, .arena = arena};
	size_t fresh = 0;

	for (size_t i = from; i < json_array_size(messages); i++)
		if (wire_at(json_array_get(messages, i), "fresh"))
			fresh = i;
	for (size_t i = from; i < json_array_size(messages); i++) {
		json_t *message = json_array_get(messages, i);
		struct dialogue_entry entry = {0};

		if (wire_is(message, "role", "assistant"))
			entry = assistant_entry(&builder, messages, i,
			                        i >= fresh && !(reader->manners & MANNER_NO_OLD_REASONING));
		else if (wire_is(message, "role", "user"))
			entry.said = said_in(&builder, message, "(no text)");
		else
			continue;
		if (reader->manners & MANNER_ALTERNATE)
			add_alternating(&builder, entry, from == 0);
		else
			*LIST_PUSH(arena, builder.dialogue) = entry;
	}
	return builder.dialogue;
}

void dialogue_release(struct dialogue *dialogue)
{
	FOR_EACH (entry, *dialogue)
		FOR_EACH (call, entry->calls)
			json_decref(call->input);
	json_decref(dialogue->lists);
}
