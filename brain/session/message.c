/* The messages of a conversation, and their size. */
#include "brain/session/message.h"

#include <sodium.h>

#include "common/text.h"

#define MESSAGE_OVERHEAD 16 /* tokens of a role, an ID and the template around them */
#define SIXTEENTHS 16

json_t *message_from_user(const char *text)
{
	return json_pack("{ss so}", "role", "user", "text", json_of_text(text));
}

json_t *message_answering(const json_t *call, bool failed, struct bytes text)
{
	return json_pack("{ss sO* sO* so so*}", "role", "tool", "call", json_object_get(call, "id"), "name",
	                 json_object_get(call, "name"), "text", json_of_bytes(text), "failed",
	                 failed ? json_true() : NULL);
}

bool message_is(const json_t *message, const char *role)
{
	return str_eq(json_text_at(message, "role"), role);
}

json_t *message_calls(const json_t *message)
{
	return json_object_get(message, "calls");
}

struct bytes member_bytes(const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	return (struct bytes){json_string_value(member) ?: "", json_string_length(member)};
}

/* Where the results at the end begin. */
static size_t results_start(const json_t *messages)
{
	size_t start = json_array_size(messages);

	while (start && message_is(json_array_get(messages, start - 1), "tool"))
		start--;
	return start;
}

static bool answers(const json_t *result, const json_t *call)
{
	return str_eq(json_text_at(result, "call"), json_text_at(call, "id"));
}

void messages_place(json_t *messages, json_t *message)
{
	size_t at = message_is(message, "tool") ? results_start(messages) : json_array_size(messages);
	json_t *calls = message_is(message, "tool") ? message_calls(json_array_get(messages, at - 1)) : NULL;

	EACH_ITEM (call, calls) {
		if (answers(message, call))
			break;
		at += answers(json_array_get(messages, at), call);
	}
	json_array_insert(messages, at, message);
}

json_t *messages_unanswered(const json_t *messages)
{
	size_t at = results_start(messages);
	json_t *calls = message_calls(json_array_get(messages, at - 1)), *unanswered = json_array();

	EACH_ITEM (call, calls) {
		if (answers(json_array_get(messages, at), call))
			at++;
		else
			json_array_append(unanswered, call);
	}
	return unanswered;
}

/* Words pack about four letters to a token; digits, punctuation and other scripts pack far worse. */
static int sixteenths_of(unsigned char byte)
{
	if ((byte >= 'a' && byte <= 'z') || byte == ' ')
		return 4;
	return (byte >= '0' && byte <= '9') || byte < ' ' ? 16 : 8;
}

int64_t text_tokens(struct bytes text)
{
	int64_t sum = SIXTEENTHS - 1;

	for (size_t i = 0; i < text.n; i++)
		sum += sixteenths_of((unsigned char)text.at[i]);
	return sum / SIXTEENTHS;
}

static int64_t json_tokens(const json_t *json)
{
	OWNED(buf) struct buf text = {0};

	if (json)
		json_append(&text, json);
	return text_tokens(buf_bytes(&text));
}

int64_t message_tokens(json_t *message)
{
	int64_t tokens = json_integer_value(json_object_get(message, "tokens"));

	if (tokens)
		return tokens;
	tokens = MESSAGE_OVERHEAD + text_tokens(member_bytes(message, "text")) +
	         json_tokens(json_object_get(message, "reasoning")) / 2 + /* much of it is signatures, which are free */
	         IMAGE_TOKENS * (int64_t)json_array_size(json_object_get(message, "images"));
	EACH_ITEM (call, message_calls(message))
		tokens += 2 * MESSAGE_OVERHEAD + text_tokens(member_bytes(call, "arguments"));
	json_object_set_new(message, "tokens", json_integer(tokens));
	return tokens;
}

int64_t messages_tokens(const json_t *messages)
{
	int64_t sum = 0;

	for (size_t i = 0; i < json_array_size(messages); i++)
		sum += message_tokens(json_array_get(messages, i));
	return sum;
}

void text_abridge(struct buf *out, struct bytes text, size_t max)
{
	const size_t note = 48;
	size_t half = max > note ? (max - note) / 2 : 0;

	if (text.n <= max || text.n <= note) {
		buf_add(out, text.at, text.n);
		return;
	}

	size_t head = text_cut(text, half), tail = text_cut(text, text.n - half);

	buf_add(out, text.at, head);
	buf_printf(out, "\n[%zu bytes left out to save context]\n", tail - head);
	buf_add(out, text.at + tail, text.n - tail);
}

size_t bytes_for_tokens(struct bytes text, int64_t tokens)
{
	int64_t whole = text_tokens(text);

	if (tokens <= 0)
		return 0;
	return whole <= tokens ? text.n : (size_t)((int64_t)text.n * tokens / whole);
}

uint64_t hash_more(uint64_t hash, struct bytes bytes)
{
	const uint64_t key[crypto_shorthash_KEYBYTES / sizeof(uint64_t)] = {hash};

	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)(bytes.at ?: ""), bytes.n,
	                 (const unsigned char *)key);
	return hash;
}
