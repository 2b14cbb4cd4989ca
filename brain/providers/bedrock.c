/* Amazon Bedrock's ConverseStream, which all its models take. A message's `reasoning` is its reasoningContent blocks.
 */
#include "brain/providers/provider.h"

static const struct stop_reason stops[] = {
        {"max_tokens", MODEL_CUT},
        {"model_context_window_exceeded", MODEL_CUT},
        {"guardrail_intervened", MODEL_REFUSED},
        {"content_filtered", MODEL_REFUSED},
        {"malformed_model_output", MODEL_GARBLED},
        {"malformed_tool_use", MODEL_GARBLED},
        {0},
};

static json_t *blocks_of(struct said said)
{
	json_t *blocks = *said.text ? WIRE("[{ss}]", "text", said.text) : json_array();

	EACH_ITEM (image, said.images) {
		const char *type = wire_text(image, "type");

		json_array_append_new(blocks, WIRE("{s{ss s{ss}}}", "image", "format",
		                                   strchr(type, '/') ? strchr(type, '/') + 1 : type, "source", "bytes",
		                                   wire_text(image, "data")));
	}
	return blocks;
}

static void add_entry(json_t *messages, const struct dialogue_entry *entry)
{
	const char *role = entry->assistant ? "assistant" : "user";

	if (json_is_array(entry->reasoning))
		wire_merge(messages, role, "content", json_copy(entry->reasoning));
	wire_merge(messages, role, "content", blocks_of(entry->said));
	FOR_EACH (call, entry->calls)
		wire_merge(messages, role, "content",
		           WIRE("[{s{ss ss sO}}]", "toolUse", "toolUseId", call->id, "name", call->name, "input",
		                call->input));
	FOR_EACH (call, entry->calls)
		wire_merge(
		        messages, "user", "content",
		        WIRE("[{s{ss so}}]", "toolResult", "toolUseId", call->id, "content", blocks_of(call->result)));
}

static json_t *tool_config(const json_t *tools)
{
	json_t *specs = wire_tools(tools, "inputSchema");

	EACH_ITEM (spec, specs) {
		json_object_set_new(spec, "inputSchema", WIRE("{sO*}", "json", wire_at(spec, "inputSchema")));
		if (!*wire_text(spec, "description"))
			json_object_del(spec, "description");
		json_array_set_new(specs, spec_index, WIRE("{sO}", "toolSpec", spec));
	}
	return specs ? WIRE("{so}", "tools", specs) : NULL;
}

/* Past calls are refused in a request that has no tool. */
static json_t *tools_of(const struct prompt *prompt)
{
	FOR_EACH (entry, prompt->dialogue)
		if (entry->calls.n > 0 && !prompt->tools)
			return WIRE("[{ss ss s{ss s{}}}]", "name", "unavailable", "description",
			            "No tool can be used now. Do not call this one.", "parameters", "type", "object",
			            "properties");
	return json_incref(prompt->tools);
}

static void mark_for_cache(json_t *blocks)
{
	json_array_append_new(blocks, WIRE("{s{ss}}", "cachePoint", "type", "default"));
}

static json_t *bedrock_write(const struct prompt *prompt)
{
	bool claude = strstr(prompt->endpoint->model, "claude") != NULL;
	json_t *messages = json_array();
	json_t *system = str_empty(prompt->system) ? NULL : WIRE("[{so}]", "text", json_of_text(prompt->system));
	OWNED(json) json_t *more = json_object(), *tools = tools_of(prompt);

	FOR_EACH (entry, prompt->dialogue)
		add_entry(messages, entry);
	if ((claude || strstr(prompt->endpoint->model, "nova")) && !(prompt->manners & MANNER_NO_CACHE_HINTS)) {
		mark_for_cache(system);
		mark_for_cache(wire_at(json_array_get(messages, json_array_size(messages) - 1), "content"));
	}
	if (claude)
		anthropic_add_effort(more, prompt);
	else if (prompt->effort)
		json_object_set_new(more, "reasoning_effort", json_string(prompt->effort));
	return WIRE("{so so* so* s{sI} sO*}", "messages", messages, "system", system, "toolConfig", tool_config(tools),
	            "inferenceConfig", "maxTokens", (json_int_t)prompt->reply_room, "additionalModelRequestFields",
	            json_object_size(more) > 0 ? more : NULL);
}

/* Only a call's block has an event that starts it. */
static void read_delta(struct draft *draft, int64_t index, const json_t *delta)
{
	json_t *thought = wire_at(delta, "reasoningContent");
	struct part *part = draft_find(draft, index);

	draft_tagged_text(draft, wire_bytes(delta, "text"));
	if (part && part->id) {
		draft_arguments(draft, part, wire_at(delta, "toolUse.input"));
	} else if (thought) {
		part = part ?: draft_part(draft, index);
		draft_thought(draft, wire_bytes(thought, "text"));
		draft_add(draft, &part->body, wire_bytes(thought, "text"));
		draft_add(draft, &part->signature, wire_bytes(thought, "signature"));
		if (wire_at(thought, "redactedContent") && !part->native)
			part->native = json_incref(thought);
	}
}

static void bedrock_read(struct draft *draft, json_t *event)
{
	json_t *start = wire_at(event, "contentBlockStart"), *delta = wire_at(event, "contentBlockDelta");
	json_t *usage = wire_at(event, "metadata.usage");
	int64_t cached = wire_count(usage, "cacheReadInputTokens"),
	        written = wire_count(usage, "cacheWriteInputTokens");

	if (wire_at(start, "start.toolUse"))
		draft_call(draft, wire_count(start, "contentBlockIndex"), wire_text(start, "start.toolUse.toolUseId"),
		           wire_text(start, "start.toolUse.name"));
	read_delta(draft, wire_count(delta, "contentBlockIndex"), wire_at(delta, "delta"));
	draft_finish(draft, wire_text(event, "messageStop.stopReason"), stops);
	if (usage)
		draft->usage = (struct model_usage){wire_count(usage, "inputTokens") + cached + written, cached,
		                                    wire_count(usage, "outputTokens"), written};
}

/* Reasoning goes back only where it is signed or sealed: the other models refuse it. */
static void bedrock_finish(struct draft *draft)
{
	draft_flush(draft);
	FOR_EACH (each, draft->parts) {
		const struct part *part = *each;

		if (part->native)
			json_array_append_new(draft_reasoning(draft), WIRE("{sO}", "reasoningContent", part->native));
		else if (part->signature.n > 0)
			json_array_append_new(draft_reasoning(draft),
			                      WIRE("{s{s{ss ss}}}", "reasoningContent", "reasoningText", "text",
			                           buf_text(&part->body), "signature", part->signature.at));
	}
}

const struct provider bedrock_provider = {
        .usual_window = 200000,
        .usual_reply = 32000,
        .route = {"/model", "/converse-stream"},
        .key_header = "Authorization: Bearer ",
        .framing = FRAMING_AWS,
        .list = "messages",
        .rewrites = true,
        .write = bedrock_write,
        .read = bedrock_read,
        .finish = bedrock_finish,
};
