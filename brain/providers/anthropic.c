/* Anthropic's Messages API. If a reply has thinking, the message's `reasoning` is all its blocks, in order. */
#include "brain/providers/provider.h"

static const struct stop_reason stops[] = {
        {"max_tokens", MODEL_CUT},  {"model_context_window_exceeded", MODEL_CUT}, {"pause_turn", MODEL_CUT},
        {"refusal", MODEL_REFUSED}, {"schema_enforcement_failed", MODEL_FAILED},  {0},
};

static json_t *blocks_of(struct said said)
{
	json_t *blocks = *said.text ? WIRE("[{ss ss}]", "type", "text", "text", said.text) : json_array();

	EACH_ITEM (image, said.images)
		json_array_append_new(blocks,
		                      WIRE("{ss s{ss ss ss}}", "type", "image", "source", "type", "base64",
		                           "media_type", wire_text(image, "type"), "data", wire_text(image, "data")));
	return blocks;
}

static json_t *call_block(const struct past_call *call)
{
	return WIRE("{ss ss ss sO}", "type", "tool_use", "id", call->id, "name", call->name, "input", call->input);
}

static json_t *assistant_blocks(const struct dialogue_entry *entry)
{
	json_t *blocks = entry->reasoning ? json_array() : blocks_of(entry->said);
	size_t calls = 0;

	EACH_ITEM (block, entry->reasoning) {
		if (!wire_is(block, "type", "tool_use"))
			json_array_append(blocks, block);
		else if (calls < entry->calls.n)
			json_array_append_new(blocks, call_block(&entry->calls.at[calls++]));
	}
	while (calls < entry->calls.n)
		json_array_append_new(blocks, call_block(&entry->calls.at[calls++]));
	return blocks;
}

static json_t *messages_of(struct dialogue dialogue)
{
	json_t *messages = json_array();

	FOR_EACH (entry, dialogue) {
		if (entry->assistant)
			wire_merge(messages, "assistant", "content", assistant_blocks(entry));
		else
			wire_merge(messages, "user", "content", blocks_of(entry->said));
		FOR_EACH (call, entry->calls)
			wire_merge(messages, "user", "content",
			           WIRE("[{ss ss so sb}]", "type", "tool_result", "tool_use_id", call->id, "content",
			                call->result.images ? blocks_of(call->result) : json_string(call->result.text),
			                "is_error", call->failed));
	}
	return messages;
}

void anthropic_add_effort(json_t *body, const struct prompt *prompt)
{
	const char *effort = prompt->effort, *display = prompt->manners & MANNER_NO_SUMMARY ? NULL : "summarized";

	if (str_eq(effort, "none")) {
		json_object_set_new(body, "thinking", WIRE("{ss}", "type", "disabled"));
	} else if (effort) {
		json_object_set_new(body, "thinking", WIRE("{ss ss*}", "type", "adaptive", "display", display));
		json_object_set_new(body, "output_config",
		                    WIRE("{ss}", "effort", str_eq(effort, "minimal") ? "low" : effort));
	}
}

/* Two cache marks: after the system prompt, which other sessions share, and at the end of the conversation. */
static json_t *anthropic_write(const struct prompt *prompt)
{
	OWNED(json) json_t *mark = prompt->manners & MANNER_NO_CACHE_HINTS ? NULL : WIRE("{ss}", "type", "ephemeral");
	json_t *body = WIRE("{so sI so so* sb sO*}", "model", json_of_text(prompt->endpoint->model), "max_tokens",
	                    (json_int_t)prompt->reply_room, "messages", messages_of(prompt->dialogue), "tools",
	                    wire_tools(prompt->tools, "input_schema"), "stream", true, "cache_control", mark);

	if (!str_empty(prompt->system))
		json_object_set_new(body, "system",
		                    WIRE("[{ss so sO*}]", "type", "text", "text", json_of_text(prompt->system),
		                         "cache_control", mark));
	if (str_eq(prompt->endpoint->cloud, "vertex")) {
		json_object_del(body, "model");
		json_object_set_new(body, "anthropic_version", json_string("vertex-2023-10-16"));
	}
	anthropic_add_effort(body, prompt);
	return body;
}

/* A block's start and its deltas name their pieces alike. */
static void read_pieces(struct draft *draft, struct part *part, const json_t *from)
{
	draft_text(draft, wire_bytes(from, "text"));
	draft_thought(draft, wire_bytes(from, "thinking"));
	if (!part)
		return;
	draft_add(draft, &part->body, wire_bytes(from, "text"));
	draft_add(draft, &part->body, wire_bytes(from, "thinking"));
	draft_arguments(draft, part, wire_at(from, "partial_json"));
	draft_add(draft, &part->signature, wire_bytes(from, "signature"));
}

static void read_block(struct draft *draft, int64_t index, json_t *block)
{
	struct part *part = wire_is(block, "type", "tool_use")
	                            ? draft_call(draft, index, wire_text(block, "id"), wire_text(block, "name"))
	                            : draft_part(draft, index);

	json_decref(part->native);
	part->native = json_incref(block);
	if (part->id && json_is_object(wire_at(block, "input")))
		draft_arguments(draft, part, wire_at(block, "input"));
	read_pieces(draft, part, block);
}

/* Counts are cumulative, and a later event may leave some out. */
static void read_usage(struct model_usage *total, const json_t *usage)
{
	int64_t cached = wire_count(usage, "cache_read_input_tokens");
	int64_t written = wire_count(usage, "cache_creation_input_tokens");
	int64_t input = wire_count(usage, "input_tokens") + written + cached;

	if (input > total->input)
		total->input = input;
	if (cached > total->cached)
		total->cached = cached;
	if (written > total->cache_written)
		total->cache_written = written;
	if (wire_at(usage, "output_tokens"))
		total->output = wire_count(usage, "output_tokens");
}

static void anthropic_read(struct draft *draft, json_t *event)
{
	const char *type = wire_text(event, "type");
	int64_t index = wire_count(event, "index");

	if (str_eq(type, "message_start")) {
		read_usage(&draft->usage, wire_at(event, "message.usage"));
	} else if (str_eq(type, "content_block_start")) {
		read_block(draft, index, wire_at(event, "content_block"));
	} else if (str_eq(type, "content_block_delta")) {
		read_pieces(draft, draft_find(draft, index), wire_at(event, "delta"));
	} else if (str_eq(type, "message_delta")) {
		read_usage(&draft->usage, wire_at(event, "usage"));
		draft_finish(draft, wire_text(event, "delta.stop_reason"), stops);
	} else if (str_eq(type, "message_stop")) {
		draft->finished = draft->over = true;
	}
}

/* NULL for what is not sent back: blank text is refused, and so would be a block whose deltas were not understood. */
static json_t *echo_of(const struct part *part)
{
	const char *type = wire_text(part->native, "type"), *body = buf_text(&part->body);

	if (str_eq(type, "thinking"))
		return WIRE("{ss ss ss}", "type", type, "thinking", body, "signature", buf_text(&part->signature));
	if (str_eq(type, "text") && body[strspn(body, " \t\r\n")])
		return WIRE("{ss ss}", "type", type, "text", body);
	if (str_eq(type, "tool_use"))
		return WIRE("{ss}", "type", type);
	return str_eq(type, "redacted_thinking") ? json_incref(part->native) : NULL;
}

static void anthropic_finish(struct draft *draft)
{
	OWNED(json) json_t *blocks = json_array();
	bool thought = false, spoke = false;

	FOR_EACH (each, draft->parts) {
		json_t *echo = echo_of(*each);

		if (echo) {
			*(strstr(wire_text(echo, "type"), "thinking") ? &thought : &spoke) = true;
			json_array_append_new(blocks, echo);
		}
	}
	if (thought && spoke)
		draft->reasoning = json_incref(blocks);
}

const struct provider anthropic_provider = {
        .usual_window = 200000,
        .usual_reply = 32000,
        .route = {"/v1/messages"},
        .on_vertex = {"/publishers/anthropic/models", ":streamRawPredict"},
        .key_header = "x-api-key: ",
        .header = "anthropic-version: 2023-06-01",
        .list = "messages",
        .write = anthropic_write,
        .read = anthropic_read,
        .finish = anthropic_finish,
};
