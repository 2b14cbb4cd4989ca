/* OpenAI's Chat Completions, and the many servers that nearly follow it. */
#include "brain/providers/provider.h"

/* A message's `reasoning` is {"fields": the members to send back with it, "extras": each call's extra_content}. */

#define MAX_COST 1e6

static const char *const thought_fields[] = {"reasoning_content", "reasoning"};

static const struct stop_reason stops[] = {
        {"length", MODEL_CUT},
        {"model_length", MODEL_CUT},
        {"max_tokens", MODEL_CUT},
        {"content_filter", MODEL_REFUSED},
        {"sensitive", MODEL_REFUSED},
        {"model_context_window_exceeded", MODEL_OVERFLOW},
        {"malformed_function_call", MODEL_GARBLED},
        {"function_call_filter: MALFORMED_FUNCTION_CALL", MODEL_GARBLED},
        {"insufficient_system_resource", MODEL_FAILED},
        {"network_error", MODEL_FAILED},
        {"error", MODEL_FAILED},
        {"abort", MODEL_FAILED},
        {0},
};

json_t *chat_tools(json_t *tools)
{
	json_t *list = wire_tools(tools, "parameters");

	EACH_ITEM (tool, list)
		json_array_set_new(list, tool_index, WIRE("{ss sO}", "type", "function", "function", tool));
	return list;
}

static json_t *user_message(struct said said)
{
	json_t *content;

	if (json_array_size(said.images) == 0)
		return WIRE("{ss ss}", "role", "user", "content", said.text);
	content = WIRE("[{ss ss}]", "type", "text", "text", said.text);
	EACH_ITEM (image, said.images)
		json_array_append_new(
		        content, WIRE("{ss s{so}}", "type", "image_url", "image_url", "url", wire_image_url(image)));
	return WIRE("{ss so}", "role", "user", "content", content);
}

static json_t *assistant_message(const struct dialogue_entry *entry, unsigned manners)
{
	json_t *calls = entry->calls.n > 0 ? json_array() : NULL;
	json_t *extras = wire_at(entry->reasoning, "extras");

	FOR_EACH (call, entry->calls)
		json_array_append_new(calls, WIRE("{ss ss s{ss ss} sO*}", "id", call->id, "type", "function",
		                                  "function", "name", call->name, "arguments", call->arguments,
		                                  "extra_content", json_object_get(extras, call->id)));
	if (calls && manners & MANNER_SIGNED_CALLS && !wire_at(calls, "0.extra_content"))
		json_object_set_new(wire_at(calls, "0"), "extra_content",
		                    WIRE("{s{ss}}", "google", "thought_signature", GEMINI_UNSIGNED));

	json_t *message = WIRE("{ss ss so*}", "role", "assistant", "content", entry->said.text, "tool_calls", calls);

	if (manners & MANNER_THOUGHT_NEVER)
		return message;
	json_object_update(message, wire_at(entry->reasoning, "fields"));
	if (manners & MANNER_THOUGHT_ALWAYS && !*wire_text(message, "reasoning_content"))
		json_object_set_new(message, "reasoning_content",
		                    json_string(manners & MANNER_THOUGHT_FILLED ? " " : ""));
	return message;
}

/* A result holds only text, so its images follow as the user's. */
static void add_results(json_t *messages, const struct dialogue_entry *entry)
{
	OWNED(json) json_t *images = json_array();

	FOR_EACH (call, entry->calls) {
		json_array_append_new(messages, WIRE("{ss ss ss}", "role", "tool", "tool_call_id", call->id, "content",
		                                     call->result.text));
		json_array_extend(images, call->result.images);
	}
	if (json_array_size(images) > 0)
		json_array_append_new(messages, user_message((struct said){RESULT_IMAGES, images}));
}

static void add_options(json_t *body, const struct prompt *prompt)
{
	bool openrouter = str_eq(prompt->endpoint->service, "openrouter");
	bool hints = !(prompt->manners & MANNER_NO_CACHE_HINTS);

	json_object_set_new(body, prompt->manners & MANNER_COMPLETION_TOKENS ? "max_completion_tokens" : "max_tokens",
	                    json_integer(prompt->reply_room));
	if (!(prompt->manners & MANNER_NO_STREAM_OPTIONS))
		json_object_set_new(body, "stream_options", WIRE("{sb}", "include_usage", true));
	if (hints && str_eq(prompt->endpoint->service, "openai"))
		json_object_set_new(body, "prompt_cache_key", json_string(prompt->session));
	if (hints && openrouter)
		json_object_set_new(body, "cache_control", WIRE("{ss}", "type", "ephemeral"));
	if (prompt->effort && openrouter)
		json_object_set_new(body, "reasoning", WIRE("{ss}", "effort", prompt->effort));
	else if (prompt->effort)
		json_object_set_new(body, "reasoning_effort", json_string(prompt->effort));
}

static json_t *chat_write(const struct prompt *prompt)
{
	json_t *messages = json_array();

	if (!str_empty(prompt->system))
		json_array_append_new(messages,
		                      WIRE("{ss so}", "role", "system", "content", json_of_text(prompt->system)));
	FOR_EACH (entry, prompt->dialogue) {
		json_array_append_new(messages, entry->assistant ? assistant_message(entry, prompt->manners)
		                                                 : user_message(entry->said));
		add_results(messages, entry);
	}

	json_t *body = WIRE("{so so so* sb}", "model", json_of_text(prompt->endpoint->model), "messages", messages,
	                    "tools", chat_tools(prompt->tools), "stream", true);

	add_options(body, prompt);
	return body;
}

static json_t *reasoning_member(struct draft *draft, const char *name)
{
	if (!draft->reasoning)
		draft->reasoning = WIRE("{s{} s{}}", "fields", "extras");
	return json_object_get(draft->reasoning, name);
}

static bool arguments_are_whole(const struct part *call)
{
	OWNED(json) json_t *json = NULL;
	size_t n = call->body.n;

	while (n > 0 && strchr(" \t\r\n", call->body.at[n - 1]))
		n--;
	if (n > 0 && call->body.at[n - 1] == '}')
		json = json_parse_sent(buf_bytes(&call->body));
	return json != NULL;
}

/* Indexes may be missing or all 0, and ids missing, shared, or changed with every piece; some servers repeat
 * the name as well. So a piece starts a new call only if it has a name, and that is not the same call going on. */
static bool starts_another(const struct part *call, const json_t *piece)
{
	const char *id = wire_text(piece, "id"), *name = wire_text(piece, "function.name");
	json_t *arguments = wire_at(piece, "function.arguments");
	bool same_id = *id && str_eq(id, call->wire_id);
	bool has_arguments = json_is_object(arguments) || json_string_length(arguments) > 0;

	if (!*name || call->name.n == 0)
		return false;
	if (!str_eq(name, buf_text(&call->name)))
		return true;
	if (*id && *call->wire_id && !same_id &&
	    (!has_arguments || json_is_object(arguments) || *wire_text(arguments, "") == '{'))
		return true;
	return (has_arguments || !same_id) && arguments_are_whole(call);
}

static struct part *call_for(struct draft *draft, const json_t *piece)
{
	int64_t index = json_is_number(wire_at(piece, "index")) ? wire_count(piece, "index") : NO_INDEX;
	const char *id = wire_text(piece, "id");
	struct part *call = index == NO_INDEX && draft->parts.n > 0 ? draft->parts.at[draft->parts.n - 1]
	                                                            : draft_find(draft, index);

	FOR_EACH (each, draft->parts)
		if (*id && str_eq((*each)->wire_id, id) && (index == NO_INDEX || (*each)->index == index))
			call = *each;
	if (!call || starts_another(call, piece))
		call = draft_call(draft, index, id, "");
	return call;
}

static void read_call(struct draft *draft, const json_t *piece)
{
	struct part *call = call_for(draft, piece);

	if (call->name.n == 0)
		draft_add(draft, &call->name, wire_bytes(piece, "function.name"));
	if (str_eq(call->body.at, "{}") && wire_bytes(piece, "function.arguments").n > 0)
		buf_truncate(&call->body, 0); /* a placeholder, and the arguments follow */
	draft_arguments(draft, call, wire_at(piece, "function.arguments"));
	if (wire_at(piece, "extra_content"))
		json_object_set(reasoning_member(draft, "extras"), call->id, wire_at(piece, "extra_content"));
}

/* The field is noted now and filled in at the end. Some servers send the same text under both names. */
static void read_thought(struct draft *draft, const json_t *delta)
{
	json_t *details = wire_at(delta, "reasoning_details");

	for (size_t i = 0; i < countof(thought_fields); i++) {
		if (wire_bytes(delta, thought_fields[i]).n > 0) {
			draft_thought(draft, wire_bytes(delta, thought_fields[i]));
			json_object_set_new(reasoning_member(draft, "fields"), thought_fields[i], json_null());
			break;
		}
	}
	if (json_array_size(details) > 0) {
		json_t *fields = reasoning_member(draft, "fields");

		if (!wire_at(fields, "reasoning_details"))
			json_object_set_new(fields, "reasoning_details", json_array());
		json_array_extend(wire_at(fields, "reasoning_details"), details);
	}
}

static void read_delta(struct draft *draft, const json_t *delta)
{
	json_t *content = wire_at(delta, "content"), *calls = wire_at(delta, "tool_calls");

	read_thought(draft, delta);
	draft_tagged_text(draft, wire_bytes(content, ""));
	EACH_ITEM (item, content) {
		EACH_ITEM (thought, wire_at(item, "thinking"))
			draft_thought(draft, wire_bytes(thought, "text"));
		draft_tagged_text(draft, wire_bytes(item, "text"));
	}
	if (wire_bytes(delta, "refusal").n > 0) {
		draft_text(draft, wire_bytes(delta, "refusal"));
		draft->stop = MODEL_REFUSED;
	}
	EACH_ITEM (item, calls)
		if (*wire_text(item, "id") || *wire_text(item, "function.name") || draft->parts.n > 0)
			read_call(draft, item);
}

/* DeepSeek and Kimi have names of their own for the cached part. xAI counts reasoning only in the total. With a key of
 * the user's own behind OpenRouter, its cost is only the fee. */
static void read_usage(struct draft *draft, const json_t *usage)
{
	int64_t input = wire_count(usage, "prompt_tokens"), output = wire_count(usage, "completion_tokens");
	int64_t rest = wire_count(usage, "total_tokens") - input;
	double cost = json_number_value(wire_at(usage, "cost"));

	if (json_is_true(wire_at(usage, "is_byok")))
		cost += json_number_value(wire_at(usage, "cost_details.upstream_inference_cost"));
	if (input > 0)
		draft->usage = (struct model_usage){
		        input,
		        wire_count(usage, "prompt_tokens_details.cached_tokens")
		                ?: wire_count(usage, "prompt_cache_hit_tokens")
		                ?: wire_count(usage, "cached_tokens"),
		        rest > output ? rest : output,
		        wire_count(usage, "prompt_tokens_details.cache_write_tokens"),
		        json_is_number(wire_at(usage, "cost")) && cost >= 0 && cost < MAX_COST,
		        cost};
}

static void chat_read(struct draft *draft, json_t *event)
{
	json_t *choice = wire_at(event, "choices.0");

	fault_from_event(&draft->fault, choice);
	if (wire_at(choice, "delta"))
		read_delta(draft, wire_at(choice, "delta"));
	else if (draft->size == 0)
		read_delta(draft, wire_at(choice, "message"));
	draft_finish(draft, wire_text(choice, "finish_reason"), stops);
	read_usage(draft, wire_at(event, "usage") ?: wire_at(choice, "usage") ?: wire_at(event, "x_groq.usage"));
}

/* OpenRouter streams a block of text in fragments, and the signature with the last holds for them all. */
static json_t *joined_details(json_t *fragments)
{
	OWNED(buf) struct buf text = {0};
	json_t *details = json_array(), *block = NULL;

	EACH_ITEM (fragment, fragments) {
		json_t *next = json_array_get(fragments, fragment_index + 1);
		bool is_text = wire_is(fragment, "type", "reasoning.text");

		if (!block)
			json_array_append_new(details, block = json_copy(fragment));
		json_object_update(block, fragment);
		buf_puts(&text, wire_text(fragment, "text"));
		if (is_text && wire_is(next, "type", "reasoning.text") && !*wire_text(fragment, "signature") &&
		    wire_count(next, "index") == wire_count(fragment, "index"))
			continue;
		if (is_text)
			json_object_set_new(block, "text", json_of_bytes(buf_bytes(&text)));
		buf_truncate(&text, 0);
		block = NULL;
	}
	return details;
}

static void chat_finish(struct draft *draft)
{
	json_t *fields = wire_at(draft->reasoning, "fields"), *details = wire_at(fields, "reasoning_details");

	draft_flush(draft);
	for (size_t i = 0; i < countof(thought_fields); i++)
		if (json_object_get(fields, thought_fields[i]))
			json_object_set_new(fields, thought_fields[i], json_of_bytes(buf_bytes(&draft->thought)));
	if (details)
		json_object_set_new(fields, "reasoning_details", joined_details(details));
}

const struct provider chat_provider = {
        .usual_window = 128000,
        .usual_reply = 8192,
        .route = {"/chat/completions"},
        .key_header = "Authorization: Bearer ",
        .list = "messages",
        .write = chat_write,
        .read = chat_read,
        .finish = chat_finish,
};
