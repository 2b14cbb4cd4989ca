/* The tools that hands runs as a program of its own: `read`, `write`, `edit`, `grep`, `list` and `fetch`. */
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

void file_tool_start(struct use *use)
{
	const json_t *arguments = use->arguments;
	const struct scope *scope = use->scope;

	use_ask(use,
	        MSG(tool, .token = scope->think.token, .call = use->id, .name = use->name,
	            .path = json_text_at(arguments, "path"), .offset = use_number(use, "offset"),
	            .limit = use_number(use, "limit"), .column = use_number(use, "column"),
	            .content = member_bytes(arguments, "content"), .old = member_bytes(arguments, "old"),
	            .new = member_bytes(arguments, "new"), .all = use_flag(use, "all"),
	            .pattern = json_text_at(arguments, "pattern"), .glob = json_text_at(arguments, "glob"),
	            .url = json_text_at(arguments, "url"),
	            .max_bytes = scope->page_bytes < 2 * scope->settings.output_shown ? scope->page_bytes : 0),
	        on_output);
}
