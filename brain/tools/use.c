/* What every tool does with its use: read arguments, ask hands, and say what went wrong. */
#include <math.h>

#include "brain/tools/tool.h"

static void on_answer(void *arg, struct frame *response, const struct err *err)
{
	struct use *use = arg;

	use->request = 0;
	use->answered(use, response, err);
}

static void on_event(void *arg, struct frame *event)
{
	struct use *use = arg;
	struct masked_file file;

	if (MSG_TAKE(event->message, masked_file, &file, &use->arena))
		report_masks(use, (struct masked_file_list){&file, 1});
}

void use_interrupted(struct use *use)
{
	use_fail(use, "Interrupted while it ran, so its outcome is unknown: it may have had some of its effect. "
	              "It was not run again. Check what it did before you repeat it.");
}

void use_ask(struct use *use, struct message request, answer_fn *answered)
{
	if (use->scope->shared->stopping) {
		use_interrupted(use);
		return;
	}
	use->answered = answered;
	use->request = conn_request(use->scope->hands, request, (struct expect){on_answer, on_event, use});
}

void use_remark(struct use *use, const char *fmt, ...)
{
	buf_end_line(&use->text);
	buf_puts(&use->text, "[");
	BUF_ADD_FORMATTED(&use->text, fmt);
	buf_puts(&use->text, "]\n");
}

void use_fail(struct use *use, const char *fmt, ...)
{
	buf_end_line(&use->text);
	BUF_ADD_FORMATTED(&use->text, fmt);
	use_finish(use, true);
}

void use_refused(struct use *use, const struct err *err)
{
	if (use->scope->shared->stopping) {
		use_interrupted(use);
		return;
	}

	/* Nothing builds on a job that is over. */
	use->stopped = err->code != ERR_NOT_FOUND || !str_eq(use->name, "job");
	switch (err->code) {
	case ERR_DENIED:
		use_fail(use,
		         "Denied, and not run: %s\nDo not try to get around this. Do without it, or tell the user.",
		         err->text);
		break;
	case ERR_UNASKED:
		use_fail(
		        use,
		        "Denied, and not run: %s\nAsking again will not help. Do without it, or tell the user what you need.",
		        err->text);
		break;
	case ERR_CLOSED:
	case ERR_CANCELLED:
		use_fail(use, "Interrupted, so its outcome is unknown: %s\nCheck what it did before you repeat it.",
		         err->text);
		break;
	default:
		use_fail(use, "Error: %s", err->text);
	}
}

bool use_read(struct use *use, struct frame *response, const struct err *err, const struct shape *shape, void *out)
{
	struct err malformed;

	if (response && message_read(response->message, shape, out, &use->arena, &malformed))
		return true;
	use_refused(use, response ? &malformed : err);
	return false;
}

int64_t use_number(const struct use *use, const char *name)
{
	return (int64_t)fmax(-0x1p53, fmin(0x1p53, json_number_value(json_object_get(use->arguments, name))));
}

bool use_flag(const struct use *use, const char *name)
{
	return json_is_true(json_object_get(use->arguments, name));
}
