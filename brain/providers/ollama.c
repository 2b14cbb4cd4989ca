/* Ollama's own API, the only one of its APIs that takes a context size. A message's `reasoning` is its thinking. */
#include "brain/providers/provider.h"

static const struct stop_reason stops[] = {{"length", MODEL_CUT}, {0}};

static json_t *message_of(const char *role, struct said said)
{
	json_t *images = said.images ? json_array() : NULL;

	EACH_ITEM (image, said.images)
		json_array_append(images, wire_at(image, "data"));
	return WIRE("{ss ss so*}", "role", role, "content", said.text, "images", images);
}

static void add_entry(json_t *messages, const struct dialogue_entry *entry)
{
	json_t *message = message_of(entry->assistant ? "assistant" : "user", entry->said);
	OWNED(json) json_t *calls = json_array();

	json_array_append_new(messages, message);
	if (entry->reasoning)
		json_object_set(message, "thinking", entry->reasoning);
	if (entry->calls.n > 0)
		json_object_set(message, "tool_calls", calls);
	FOR_EACH (call, entry->calls) {
		json_t *result = message_of("tool", call->result);

		json_array_append_new(calls, WIRE("{ss s{ss sO}}", "id", call->id, "function", "name", call->name,
		                                  "arguments", call->input));
		json_object_update_new(result, WIRE("{ss ss}", "tool_name", call->name, "tool_call_id", call->id));
		json_array_append_new(messages, result);
	}
}

static json_t *think_of(const char *effort)
{
	if (str_eq(effort, "none"))
		return json_false();
	if (str_eq(effort, "minimal") || str_eq(effort, "low"))
		return json_string("low");
	return json_string(str_eq(effort, "medium") ? effort : "high");
}

/* Left to itself, the server takes a small window and silently drops what does not fit. */
static json_t *ollama_write(const struct prompt *prompt)
{
	json_t *messages = json_array();

	if (!str_empty(prompt->system))
		json_array_append_new(messages,
		                      WIRE("{ss so}", "role", "system", "content", json_of_text(prompt->system)));
	FOR_EACH (entry, prompt->dialogue)
		add_entry(messages, entry);
	return WIRE("{so so so* so* sb sb sb s{sI sI}}", "model", json_of_text(prompt->endpoint->model), "messages",
	            messages, "tools", chat_tools(prompt->tools), "think",
	            prompt->effort ? think_of(prompt->effort) : NULL, "stream", true, "truncate", false, "shift", false,
	            "options", "num_ctx", (json_int_t)prompt->window, "num_predict", (json_int_t)prompt->reply_room);
}

static void ollama_read(struct draft *draft, json_t *event)
{
	draft_thought(draft, wire_bytes(event, "message.thinking"));
	draft_tagged_text(draft, wire_bytes(event, "message.content"));
	EACH_ITEM (call, wire_at(event, "message.tool_calls"))
		draft_arguments(draft,
		                draft_call(draft, wire_count(call, "function.index"), wire_text(call, "id"),
		                           wire_text(call, "function.name")),
		                wire_at(call, "function.arguments"));
	if (!json_is_true(wire_at(event, "done")))
		return;
	draft->finished = draft->over = true;
	draft_finish(draft, wire_text(event, "done_reason"), stops);
	draft->usage = (struct model_usage){.input = wire_count(event, "prompt_eval_count"),
	                                    .output = wire_count(event, "eval_count")};
}

static void ollama_finish(struct draft *draft)
{
	draft_flush(draft);
	if (draft->thought.n > 0)
		draft->reasoning = json_of_bytes(buf_bytes(&draft->thought));
}

const struct provider ollama_provider = {
        .usual_window = 16384,
        .usual_reply = 8192,
        .route = {"/api/chat"},
        .key_header = "Authorization: Bearer ",
        .framing = FRAMING_LINES,
        .list = "messages",
        .write = ollama_write,
        .read = ollama_read,
        .finish = ollama_finish,
};
