/* The tool `plan`: steps that the user sees, and that compaction keeps. */
#include "brain/tools/tool.h"

void plan_start(struct use *use)
{
	OWNED(buf) struct buf text = {0};
	struct plan plan = {0};
	struct err err;
	size_t completed = 0;

	EACH_ITEM (step, json_object_get(use->arguments, "steps")) {
		struct plan_step *added = LIST_PUSH(&use->arena, plan.steps);

		added->text = json_string_value(step) ?: json_text_at(step, "text");
		added->status = json_text_at(step, "status") ?: "pending";
		completed += str_eq(added->status, "completed");
		buf_printf(&text, "%zu. [%s] %s\n", step_index + 1, added->status, added->text);
	}
	if (!conversation_remember(use->scope->session->conversation, "plan", buf_bytes(&text), &err)) {
		use_refused(use, &err);
		return;
	}
	call_emit(use->scope->call, MSG_OF(plan, &plan));
	buf_printf(&use->text, "The plan is noted: %zu of %zu steps completed.", completed, plan.steps.n);
	use_finish(use, false);
}
