/* The body of each provider's fuzzer. A stream must read the same whole and in pieces, and every provider must be
 * able to write the reply that comes of it into a request. */
#pragma once

#include "brain/providers/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static json_t *read_in_steps(const struct provider *provider, struct bytes stream, size_t step)
{
	OWNED(reader) struct reader reader = {provider};

	for (size_t at = 0; at < stream.n; at += step)
		if (!reader_feed(&reader, (struct bytes){stream.at + at, stream.n - at < step ? stream.n - at : step}))
			break;
	return reader_finish(&reader) ? draft_message(&reader.draft, "fuzz") : NULL;
}

static void write_everywhere(json_t *message)
{
	OWNED(json) json_t *messages = WIRE("[O]", message);
	struct strs names = STRS("openai", "openai-responses", "anthropic", "gemini", "ollama", "bedrock");

	FOR_EACH (name, names) {
		OWNED(arena) struct arena arena = {0};
		OWNED(dialogue)
		struct dialogue dialogue = dialogue_build(messages, 0, &(struct dialogue_reader){*name}, &arena);
		struct endpoint endpoint = {.base_url = "", .model = "m"};

		json_decref(provider_named(*name)->write(&(struct prompt){&endpoint, "s", "", NULL, dialogue}));
	}
}

static int fuzz_stream(const struct provider *provider, const uint8_t *data, size_t size)
{
	struct bytes stream = {(const char *)data, size};
	OWNED(json) json_t *whole = read_in_steps(provider, stream, size);
	OWNED(json) json_t *pieces = read_in_steps(provider, stream, 1 + size % 7);

	if (!whole != !pieces || !wire_is(whole, "text", wire_text(pieces, "text")) ||
	    json_array_size(wire_at(whole, "calls")) != json_array_size(wire_at(pieces, "calls")))
		abort();
	if (whole)
		write_everywhere(whole);
	return 0;
}
