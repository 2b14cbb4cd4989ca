/* The routes for the workspace's history, diffs and undo. They are typed rather than relayed, since a
 * folder's name need not be UTF-8, and JSON's strings must. */
#include <inttypes.h>

#include "cli/web/routes.h"

#define USUAL_STEPS 100
#define USUAL_FILES 20

static const char *folder_of(const struct exchange *exchange)
{
	return exchange->server->session.workspace;
}

static bool flag(const struct exchange *exchange, const char *name)
{
	return json_is_true(json_object_get(exchange->values, name));
}

static int64_t number_or(const struct exchange *exchange, const char *name, int64_t usual)
{
	return json_object_get(exchange->values, name) ? number_at(exchange->values, name) : usual;
}

static struct step_choice chosen(struct exchange *exchange)
{
	struct step_choice choice = {0};

	if (json_object_get(exchange->values, "step"))
		LIST_PUSH(&exchange->arena, choice.steps)->step = number_at(exchange->values, "step");
	return choice;
}

static bool gather_step(struct exchange *exchange, const struct frame *event)
{
	if (MSG_IS(event->message, history_step))
		return exchange_collect(exchange, json_object_get(exchange->result, "steps"),
		                        message_to_json(event->message));
	if (MSG_IS(event->message, journal_info))
		json_object_set_new(exchange->result, "journal", message_to_json(event->message));
	return true;
}

static void on_history(struct exchange *exchange, UNUSED json_t *ok)
{
	reply_json(exchange, STATUS_OK, exchange->result);
}

void get_history(struct exchange *exchange)
{
	exchange->result = xchecked(json_pack("{s[]sb}", "steps", "cut", false));
	exchange_ask(exchange,
	             MSG(history, folder_of(exchange), .limit = number_or(exchange, "limit", USUAL_STEPS),
	                 .max_files = number_or(exchange, "max_files", USUAL_FILES)),
	             on_history, gather_step);
}

static bool gather_patch(struct exchange *exchange, const struct frame *event)
{
	OWNED(arena) struct arena arena = {0};
	struct diff_text piece;
	struct err ignored;

	if (!MSG_IS(event->message, diff_text) || !MSG_READ(event->message, diff_text, &piece, &arena, &ignored))
		return true;
	buf_add(&exchange->text, piece.text.at, piece.text.n);
	return exchange->text.n <= REPLY_MAX_BYTES;
}

static void on_diff(struct exchange *exchange, json_t *info)
{
	json_object_set_new(info, "cut", json_boolean(exchange->text.n > REPLY_MAX_BYTES));
	buf_truncate(&exchange->text, REPLY_MAX_BYTES < exchange->text.n ? REPLY_MAX_BYTES : exchange->text.n);
	json_object_set_new(info, "patch", json_of_bytes(buf_bytes(&exchange->text)));
	reply_json(exchange, STATUS_OK, info);
}

void get_diff(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(diff, folder_of(exchange), chosen(exchange)), on_diff, gather_patch);
}

/* To hands, being stopped by conflicts is a report. A script that checks only the status must see it too. */
static void on_report(struct exchange *exchange, json_t *report)
{
	int64_t conflicts = number_at(report, "conflicts");
	struct err err;

	if (!conflicts || json_is_true(json_object_get(report, "applied")) || flag(exchange, "dry_run") ||
	    flag(exchange, "skip_conflicts")) {
		reply_json(exchange, STATUS_OK, report);
		return;
	}
	err_set(&err, ERR_CONFLICT,
	        "nothing was changed, since that would overwrite later work in %" PRId64 " %s; dry_run lists the "
	        "conflicts, skip_conflicts leaves them, and force saves them first",
	        conflicts, conflicts == 1 ? "file" : "files");
	reply_failure(exchange, &err);
}

void post_undo(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(undo, folder_of(exchange), chosen(exchange), flag(exchange, "dry_run"),
	                 flag(exchange, "force"), flag(exchange, "skip_conflicts")),
	             on_report, NULL);
}

void post_redo(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(redo, folder_of(exchange), flag(exchange, "dry_run"), flag(exchange, "force"),
	                 flag(exchange, "skip_conflicts")),
	             on_report, NULL);
}
