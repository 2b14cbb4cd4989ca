/* The routes for the workspace's history, diffs and undo. They are typed rather than relayed, since a
 * folder's name need not be UTF-8, and JSON's strings must. */
#include "web/routes.h"

#define USUAL_STEPS 100
#define USUAL_FILES 20

static const char *folder_of(const struct exchange *exchange)
{
	return exchange->server->session.workspace;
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

static bool gather_step(struct exchange *exchange, const struct client_event *event)
{
	if (event->journal_info)
		json_object_set_new(exchange->result, "journal", message_to_json(event->frame->message));
	return !event->history_step || exchange_collect(exchange, "steps", message_to_json(event->frame->message));
}

void get_history(struct exchange *exchange)
{
	exchange->result = xchecked(json_pack("{s[]sb}", "steps", "cut", false));
	exchange_ask(exchange,
	             MSG(history, folder_of(exchange), .limit = number_or(exchange, "limit", USUAL_STEPS),
	                 .max_files = number_or(exchange, "max_files", USUAL_FILES)),
	             NULL, gather_step);
}

static bool gather_patch(struct exchange *exchange, const struct client_event *event)
{
	if (event->diff_text)
		buf_add(&exchange->text, event->diff_text->text.at, event->diff_text->text.n);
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

/* To hands, being stopped by obstacles is a report. A script that checks only the status must see it too. */
static void on_report(struct exchange *exchange, json_t *report)
{
	const json_t *obstacles = json_object_get(report, "obstacles"), *first = json_array_get(obstacles, 0);
	const json_t *damage = json_array_get(json_object_get(report, "damaged"), 0);
	bool forcible = false,
	     skippable = number_at(report, "conflicts") && json_array_size(json_object_get(report, "files"));
	struct err err;

	if ((!first && !damage) || flag_at(report, "applied") || flag_at(exchange->values, "dry_run")) {
		reply_json(exchange, STATUS_OK, report);
		return;
	}
	EACH_ITEM (obstacle, obstacles)
		forcible |= str_eq(json_text_at(obstacle, "kind"), "conflict") && !flag_at(obstacle, "firm");
	err_set(&err, ERR_CONFLICT, "nothing was changed: %s%s%s; dry_run lists all that is in the way%s%s",
	        json_text_at(first, "path") ?: "", first ? ": " : "",
	        json_text_at(first ?: damage, first ? "why" : "text") ?: "",
	        skippable ? "; skip_conflicts does the rest" : "",
	        forcible ? "; force saves later work and overwrites it" : "");
	reply_failure(exchange, &err);
}

#define REVERSAL(exchange) \
	.folder = folder_of(exchange), .dry_run = flag_at((exchange)->values, "dry_run"), \
	.force = flag_at((exchange)->values, "force"), \
	.skip_conflicts = flag_at((exchange)->values, "skip_conflicts"), \
	.keep_times = flag_at((exchange)->values, "keep_times")

void post_undo(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(undo, REVERSAL(exchange), .choice = chosen(exchange)), on_report, NULL);
}

void post_redo(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(redo, REVERSAL(exchange), .session_id = json_text_at(exchange->values, "session"),
	                 .step = number_or(exchange, "step", 0)),
	             on_report, NULL);
}
