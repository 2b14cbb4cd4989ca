/* Google's Gemini API. A message's `reasoning` is the reply's parts, each with the signature that it carried. */
#include "brain/providers/provider.h"

static const struct stop_reason stops[] = {
        {"STOP", MODEL_COMPLETE},
        {"MAX_TOKENS", MODEL_CUT},
        {"CONTINUATION", MODEL_CUT},
        {"MALFORMED_FUNCTION_CALL", MODEL_GARBLED},
        {"MALFORMED_RESPONSE", MODEL_GARBLED},
        {"UNEXPECTED_TOOL_CALL", MODEL_GARBLED},
        {"TOO_MANY_TOOL_CALLS", MODEL_GARBLED},
        {"SAFETY", MODEL_REFUSED},
        {"RECITATION", MODEL_REFUSED},
        {"LANGUAGE", MODEL_REFUSED},
        {"BLOCKLIST", MODEL_REFUSED},
        {"PROHIBITED_CONTENT", MODEL_REFUSED},
        {"SPII", MODEL_REFUSED},
        {"MODEL_ARMOR", MODEL_REFUSED},
        {"IMAGE_SAFETY", MODEL_REFUSED},
        {"IMAGE_PROHIBITED_CONTENT", MODEL_REFUSED},
        {"IMAGE_RECITATION", MODEL_REFUSED},
        {0},
};

static json_t *image_parts(json_t *images)
{
	json_t *parts = json_array();

	EACH_ITEM (image, images)
		json_array_append_new(parts, WIRE("{s{ss ss}}", "inlineData", "mimeType", wire_text(image, "type"),
		                                  "data", wire_text(image, "data")));
	return parts;
}

static json_t *model_parts(const struct dialogue_entry *entry)
{
	if (entry->reasoning)
		return json_copy(entry->reasoning);

	json_t *parts = *entry->said.text ? WIRE("[{ss}]", "text", entry->said.text) : json_array();

	FOR_EACH (call, entry->calls)
		json_array_append_new(parts,
		                      WIRE("{s{ss sO} ss*}", "functionCall", "name", call->name, "args", call->input,
		                           "thoughtSignature", call == entry->calls.at ? GEMINI_UNSIGNED : NULL));
	return parts;
}

/* Results pair with calls by order, and by id only where the server gave one. */
static void add_assistant(json_t *contents, const struct dialogue_entry *entry)
{
	OWNED(json) json_t *parts = model_parts(entry);
	const struct past_call *call = entry->calls.at;
	size_t left = entry->calls.n;

	wire_merge(contents, "model", "parts", json_copy(parts));
	EACH_ITEM (part, parts) {
		if (left == 0 || !wire_at(part, "functionCall"))
			continue;
		wire_merge(contents, "user", "parts",
		           WIRE("[{s{sO* sO* s{ss}}}]", "functionResponse", "id", wire_at(part, "functionCall.id"),
		                "name", wire_at(part, "functionCall.name"), "response",
		                call->failed ? "error" : "output", call->result.text));
		call++;
		left--;
	}
	FOR_EACH (each, entry->calls)
		wire_merge(contents, "user", "parts", image_parts(each->result.images));
}

static const char *thinking_level(const char *effort)
{
	if (str_eq(effort, "none") || str_eq(effort, "minimal"))
		return "MINIMAL";
	if (str_eq(effort, "low"))
		return "LOW";
	return str_eq(effort, "medium") ? "MEDIUM" : "HIGH";
}

static json_t *gemini_write(const struct prompt *prompt)
{
	json_t *contents = json_array(), *config = WIRE("{sI}", "maxOutputTokens", (json_int_t)prompt->reply_room);
	json_t *tools = wire_tools(prompt->tools, "parametersJsonSchema");
	json_t *body = WIRE("{so so* so}", "contents", contents, "tools",
	                    tools ? WIRE("[{so}]", "functionDeclarations", tools) : NULL, "generationConfig", config);

	FOR_EACH (entry, prompt->dialogue) {
		if (entry->assistant) {
			add_assistant(contents, entry);
		} else {
			wire_merge(contents, "user", "parts", WIRE("[{ss}]", "text", entry->said.text));
			wire_merge(contents, "user", "parts", image_parts(entry->said.images));
		}
	}
	if (!str_empty(prompt->system))
		json_object_set_new(body, "systemInstruction",
		                    WIRE("{s[{so}]}", "parts", "text", json_of_text(prompt->system)));
	if (prompt->effort)
		json_object_set_new(
		        config, "thinkingConfig",
		        WIRE("{sb ss}", "includeThoughts", true, "thinkingLevel", thinking_level(prompt->effort)));
	return body;
}

/* Unsigned pieces of text are held, and kept as one part. */
static void keep_held_text(struct draft *draft)
{
	if (draft->held.n > 0)
		json_array_append_new(draft_reasoning(draft), WIRE("{ss}", "text", draft->held.at));
	buf_truncate(&draft->held, 0);
}

static void read_part(struct draft *draft, json_t *part)
{
	json_t *call = wire_at(part, "functionCall");
	bool thought = json_is_true(wire_at(part, "thought"));

	(thought ? draft_thought : draft_text)(draft, wire_bytes(part, "text"));
	if (call) {
		struct part *own = draft_call(draft, NO_INDEX, wire_text(call, "id"), wire_text(call, "name"));

		draft_arguments(draft, own, wire_at(call, "args"));
		json_decref(own->native);
		own->native = json_incref(part);
	}
	if (call || wire_at(part, "thoughtSignature")) {
		keep_held_text(draft);
		json_array_append(draft_reasoning(draft), part);
	} else if (!thought) {
		draft_add(draft, &draft->held, wire_bytes(part, "text"));
	}
}

static void gemini_read(struct draft *draft, json_t *event)
{
	json_t *usage = wire_at(event, "usageMetadata");
	const char *reason = wire_text(event, "candidates.0.finishReason");

	EACH_ITEM (part, wire_at(event, "candidates.0.content.parts"))
		read_part(draft, part);
	if (*reason && !str_eq(reason, "FINISH_REASON_UNSPECIFIED")) {
		draft->stop = MODEL_FAILED; /* unless the table knows it */
		draft_finish(draft, reason, stops);
	} else if (wire_at(event, "promptFeedback.blockReason")) {
		draft_finish(draft, "SAFETY", stops);
	}
	if (wire_count(usage, "promptTokenCount") > 0)
		draft->usage = (struct model_usage){
		        wire_count(usage, "promptTokenCount"), wire_count(usage, "cachedContentTokenCount"),
		        wire_count(usage, "candidatesTokenCount") + wire_count(usage, "thoughtsTokenCount")};
}

static void gemini_finish(struct draft *draft)
{
	if (draft->reasoning)
		keep_held_text(draft);
}

const struct provider gemini_provider = {
        .usual_window = 1000000,
        .usual_reply = 32000,
        .route = {"/v1beta/models", ":streamGenerateContent?alt=sse"},
        .on_vertex = {"/publishers/google/models", ":streamGenerateContent?alt=sse"},
        .key_header = "x-goog-api-key: ",
        .list = "contents",
        .write = gemini_write,
        .read = gemini_read,
        .finish = gemini_finish,
};
