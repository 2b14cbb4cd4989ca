/* The tools that hands runs as a program of its own, such as `read` and `fetch`. */
#include "brain/tools/tool.h"
#include "common/text.h"

static void on_output(struct use *use, struct frame *response, const struct err *err)
{
	struct tool_output output;

	if (!USE_READ(use, response, err, tool_output, &output))
		return;
	if (!use->taken_back)
		text_repair(&use->text, output.text);
	if (output.media.n && output.media_type)
		use->images = json_pack("[{so ss}]", "type", json_of_text(output.media_type), "data",
		                        arena_base64(&use->arena, output.media));
	if (!use->text.n)
		use_remark(use, "%s", use->images ? "image" : "no output");
	report_reach(use, &(struct result){.denials = output.denials,
	                                   .more_denials = output.more_denials,
	                                   .granted = output.granted,
	                                   .unasked = output.unasked});
	use_finish(use, output.failed);
}

/* The arguments have the names of the request's fields, and the schema lets no other through. */
void file_tool_start(struct use *use)
{
	const struct scope *scope = use->scope;
	struct message message;
	struct tool request;
	struct err err;

	EACH_MEMBER (name, value, use->arguments)
		if (json_is_number(value))
			json_object_set_new(use->arguments, name, json_integer(use_number(use, name)));
	json_object_set_new(use->arguments, "name", json_string(use->name));
	if (!message_from_json("tool", use->arguments, &use->arena, &message, &err) ||
	    !MSG_READ(message, tool, &request, &use->arena, &err)) {
		use_refused(use, &err);
		return;
	}
	request.token = scope->think.token;
	request.call = use->id;
	request.agent = scope->agent;
	request.max_bytes = scope->page_bytes < 2 * scope->settings.output_shown ? scope->page_bytes : 0;
	use_ask(use, MSG_OF(tool, &request), on_output);
}
