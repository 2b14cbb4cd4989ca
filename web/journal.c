/* The routes for the workspace's history, diffs and undo. They are typed rather than relayed, since a
 * folder's name need not be UTF-8, and JSON's strings must. */
#include "web/routes.h"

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
	struct step_choice choice = {.session_id = json_text_at(exchange->values, "session")};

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

static void ask_diff(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(diff, folder_of(exchange), chosen(exchange)), on_diff, gather_patch);
}

void get_diff(struct exchange *exchange)
{
	check_session(exchange, ask_diff);
}

/* To hands, being stopped by obstacles is a report. A script that checks only the status must see it too. */
static void on_report(struct exchange *exchange, json_t *report)
{
	const json_t *obstacles = json_object_get(report, "obstacles"), *first = json_array_get(obstacles, 0),
	             *obstacle;
	const json_t *damage = json_array_get(json_object_get(report, "damaged"), 0);
	bool forcible = false,
	     skippable = number_at(report, "conflicts") && json_array_size(json_object_get(report, "files"));
	struct err err;
	size_t i;

	if ((!first && !damage) || json_is_true(json_object_get(report, "applied")) || flag(exchange, "dry_run")) {
		reply_json(exchange, STATUS_OK, report);
		return;
	}
	json_array_foreach (obstacles, i, obstacle)
		forcible |= str_eq(json_text_at(obstacle, "kind"), "conflict") &&
		            !json_is_true(json_object_get(obstacle, "firm"));
	err_set(&err, ERR_CONFLICT, "nothing was changed: %s%s%s; dry_run lists all that is in the way%s%s",
	        json_text_at(first, "path") ?: "", first ? ": " : "",
	        json_text_at(first ?: damage, first ? "why" : "text") ?: "",
	        skippable ? "; skip_conflicts does the rest" : "",
	        forcible ? "; force saves later work and overwrites it" : "");
	reply_failure(exchange, &err);
}

#define REVERSAL(exchange) \
	.folder = folder_of(exchange), .dry_run = flag(exchange, "dry_run"), .force = flag(exchange, "force"), \
	.skip_conflicts = flag(exchange, "skip_conflicts"), .keep_times = flag(exchange, "keep_times")

static void ask_undo(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(undo, REVERSAL(exchange), .choice = chosen(exchange)), on_report, NULL);
}

void post_undo(struct exchange *exchange)
{
	check_session(exchange, ask_undo);
}

static void ask_redo(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(redo, REVERSAL(exchange), .session_id = json_text_at(exchange->values, "session"),
	                 .step = number_or(exchange, "step", 0)),
	             on_report, NULL);
}

void post_redo(struct exchange *exchange)
{
	check_session(exchange, ask_redo);
}
