/* A model that plays a script: one entry for each request, whatever is asked. */
#include "brain/providers/provider.h"
#include "brain/schema/schema.h"

extern const char brain_providers_data_tour_json[], brain_providers_data_tour_windows_json[],
        brain_providers_data_mock_entry_json[];

static json_t *parse_script(struct bytes text, struct err *err)
{
	OWNED(json) json_t *form = xchecked(json_parse(bytes_of(brain_providers_data_mock_entry_json), err));
	OWNED(json) json_t *script = json_parse(text, err);

	if (script && !json_is_array(script))
		err_set(err, ERR_INVALID, "expected an array such as [{\"text\": \"hello\"}]");
	EACH_ITEM (entry, script) {
		if (!schema_check(form, entry, SCHEMA_CLOSED, err)) {
			err_context(err, "entry %zu", entry_index + 1);
			return NULL;
		}
	}
	return json_is_array(script) ? json_incref(script) : NULL;
}

/* A turn starts at the top, unless the last one answered from this script and left entries over. */
static bool start(const struct prompt *prompt, struct playback *playback, struct err *err)
{
	const char *tour =
	        str_eq(os_name(), "Windows") ? brain_providers_data_tour_windows_json : brain_providers_data_tour_json;
	struct bytes text = prompt->endpoint->script.n > 0 ? prompt->endpoint->script : bytes_of(tour);

	playback->script = parse_script(text, err);
	if (!playback->script)
		return err_context(err, "the mock script");
	call_id_from(text, playback->name);
	FOR_EACH (entry, prompt->dialogue)
		if (entry->assistant && !entry->by_user)
			playback->next = wire_is(entry->reasoning, "script", playback->name)
			                         ? (size_t)wire_count(entry->reasoning, "next")
			                         : 0;
	return true;
}

static bool mock_play(const struct prompt *prompt, struct playback *playback, struct draft *draft, struct err *err)
{
	if (!playback->script && !start(prompt, playback, err))
		return false;

	json_t *entry = json_array_get(playback->script, playback->next++), *calls = wire_at(entry, "calls");

	if (!entry)
		return err_set(err, ERR_FAILED, "the mock script has no entry %zu; end it with one that makes no call",
		               playback->next);
	draft_thought(draft, wire_bytes(entry, "reasoning"));
	draft_text(draft, wire_bytes(entry, "text"));
	EACH_ITEM (call, calls)
		draft_arguments(draft, draft_call(draft, NO_INDEX, wire_text(call, "id"), wire_text(call, "name")),
		                wire_at(call, "arguments"));
	if (draft->parts.n == 0 && playback->next < json_array_size(playback->script))
		draft->reasoning = WIRE("{ss sI}", "script", playback->name, "next", (json_int_t)playback->next);
	return !draft->fault.kind || err_set(err, ERR_LIMIT, "%s", draft->fault.text);
}

const struct provider mock_provider = {
        .usual_window = 128000,
        .usual_reply = 8192,
        .play = mock_play,
};
