/* OpenAI's Responses API, used statelessly. A message's `reasoning` is the reply's output items. */
#include "brain/providers/provider.h"

static const struct stop_reason stops[] = {{"content_filter", MODEL_REFUSED}, {0}};

static json_t *content_of(struct said said)
{
	json_t *content;

	if (!said.images)
		return json_string(said.text);
	content = WIRE("[{ss ss}]", "type", "input_text", "text", said.text);
	EACH_ITEM (image, said.images)
		json_array_append_new(content, WIRE("{ss so ss}", "type", "input_image", "image_url",
		                                    wire_image_url(image), "detail", "auto"));
	return content;
}

static void add_message(json_t *input, const char *role, struct said said)
{
	json_array_append_new(input, WIRE("{ss ss so}", "type", "message", "role", role, "content", content_of(said)));
}

static json_t *call_item(const struct past_call *call)
{
	return WIRE("{ss ss ss ss}", "type", "function_call", "call_id", call->id, "name", call->name, "arguments",
	            call->arguments);
}

/* The items go back as they came, but for each call, which is written as the conversation has it. */
static void add_assistant(json_t *input, const struct dialogue_entry *entry)
{
	size_t calls = 0;

	if (!entry->reasoning && *entry->said.text)
		add_message(input, "assistant", entry->said);
	EACH_ITEM (item, entry->reasoning) {
		if (!wire_is(item, "type", "function_call")) {
			json_array_append(input, item);
		} else if (calls < entry->calls.n) {
			json_t *call = call_item(&entry->calls.at[calls++]);

			json_object_update_missing(call, item);
			json_array_append_new(input, call);
		}
	}
	while (calls < entry->calls.n)
		json_array_append_new(input, call_item(&entry->calls.at[calls++]));
	FOR_EACH (call, entry->calls)
		json_array_append_new(input, WIRE("{ss ss so}", "type", "function_call_output", "call_id", call->id,
		                                  "output", content_of(call->result)));
}

static json_t *responses_write(const struct prompt *prompt)
{
	json_t *input = json_array(), *tools = wire_tools(prompt->tools, "parameters");

	FOR_EACH (entry, prompt->dialogue) {
		if (entry->assistant)
			add_assistant(input, entry);
		else
			add_message(input, "user", entry->said);
	}
	EACH_ITEM (tool, tools)
		json_object_update_new(tool, WIRE("{ss sb}", "type", "function", "strict", false));

	json_t *body = WIRE("{so so so* sb sb sI ss*}", "model", json_of_text(prompt->endpoint->model), "input", input,
	                    "tools", tools, "stream", true, "store", false, "max_output_tokens",
	                    (json_int_t)prompt->reply_room, "prompt_cache_key",
	                    prompt->manners & MANNER_NO_CACHE_HINTS ? NULL : prompt->session);

	if (!(prompt->manners & MANNER_NO_SEALED_THOUGHT))
		json_object_set_new(body, "include", WIRE("[s]", "reasoning.encrypted_content"));
	if (!str_empty(prompt->system))
		json_object_set_new(body, "instructions", json_of_text(prompt->system));
	if (prompt->effort)
		json_object_set_new(body, "reasoning",
		                    WIRE("{ss ss*}", "effort", prompt->effort, "summary",
		                         prompt->manners & MANNER_NO_SUMMARY ? NULL : "auto"));
	return body;
}

/* Calls are taken only from finished items. */
static void read_item(struct draft *draft, json_t *item)
{
	struct part *part;

	if (wire_is(item, "type", "function_call")) {
		part = draft_call(draft, NO_INDEX, wire_text(item, "call_id"), wire_text(item, "name"));
		draft_arguments(draft, part, wire_at(item, "arguments"));
		if (wire_is(item, "status", "incomplete"))
			draft->stop = MODEL_CUT;
	} else {
		part = draft_part(draft, NO_INDEX);
	}
	json_decref(part->native);
	part->native = json_incref(item);
}

/* Calls that were streamed are counted off, since a proxy may give them other ids here. */
static void read_unstreamed_items(struct draft *draft, const json_t *output)
{
	bool none = draft->parts.n == 0;
	int64_t streamed = 0;

	FOR_EACH (part, draft->parts)
		streamed += (*part)->id != NULL;
	EACH_ITEM (item, output)
		if (none || (wire_is(item, "type", "function_call") && streamed-- <= 0))
			read_item(draft, item);
}

static void read_end(struct draft *draft, json_t *response, bool incomplete)
{
	read_unstreamed_items(draft, wire_at(response, "output"));
	if (incomplete)
		draft->stop = MODEL_CUT;
	draft_finish(draft, wire_text(response, "incomplete_details.reason"), stops);
	draft->finished = draft->over = true;
	draft->usage = (struct model_usage){wire_count(response, "usage.input_tokens"),
	                                    wire_count(response, "usage.input_tokens_details.cached_tokens"),
	                                    wire_count(response, "usage.output_tokens"),
	                                    wire_count(response, "usage.input_tokens_details.cache_write_tokens")};
}

static void responses_read(struct draft *draft, json_t *event)
{
	const char *type = wire_text(event, "type");
	json_t *response = wire_at(event, "response");

	if (str_eq(type, "response.output_text.delta")) {
		draft_text(draft, wire_bytes(event, "delta"));
	} else if (str_eq(type, "response.refusal.delta")) {
		draft_text(draft, wire_bytes(event, "delta"));
		draft->stop = MODEL_REFUSED;
	} else if (str_eq(type, "response.reasoning_summary_text.delta") ||
	           str_eq(type, "response.reasoning_text.delta")) {
		draft_thought(draft, wire_bytes(event, "delta"));
	} else if (str_eq(type, "response.output_item.done")) {
		read_item(draft, wire_at(event, "item"));
	} else if (str_eq(type, "response.completed") || str_eq(type, "response.incomplete")) {
		read_end(draft, response,
		         str_eq(type, "response.incomplete") || wire_is(response, "status", "incomplete"));
	} else if (str_eq(type, "response.failed")) {
		OWNED(json) json_t *failure = WIRE("{sO*}", "error", wire_at(response, "error"));

		fault_from_event(&draft->fault, failure);
		fault_set(&draft->fault, FAULT_PASSING, "the response failed");
	}
}

static void read_unstreamed_text(struct draft *draft, const json_t *item)
{
	json_t *content = wire_is(item, "type", "message") ? wire_at(item, "content") : NULL;

	EACH_ITEM (piece, content)
		draft_text(draft, wire_bytes(piece, "text"));
}

/* With nothing stored, a reasoning item is refused if it has no content or no item follows it, and an item's id
 * if its reasoning is gone. Then the reply goes back as plain text and calls. */
static void responses_finish(struct draft *draft)
{
	bool streamed = draft->text.n > 0, echo = draft->parts.n > 0;

	FOR_EACH (part, draft->parts) {
		json_t *item = (*part)->native;

		if (!streamed)
			read_unstreamed_text(draft, item);
		if (!json_is_object(item) ||
		    (wire_is(item, "type", "reasoning") &&
		     (part == &draft->parts.at[draft->parts.n - 1] ||
		      (!*wire_text(item, "encrypted_content") && !wire_at(item, "content.0")))))
			echo = false;
	}
	FOR_EACH (part, draft->parts)
		if (echo)
			json_array_append(draft_reasoning(draft), (*part)->native);
}

const struct provider responses_provider = {
        .usual_window = 272000,
        .usual_reply = 32000,
        .route = {"/responses"},
        .key_header = "Authorization: Bearer ",
        .list = "input",
        .write = responses_write,
        .read = responses_read,
        .finish = responses_finish,
};
