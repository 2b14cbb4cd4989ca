/* The routes for the workspace's history, diffs, undo and rewind. They are typed rather than relayed, since a
 * folder's name need not be UTF-8, and JSON's strings must. */
#include "client/rewind.h"
#include "web/routes.h"

#define USUAL_STEPS 100
#define USUAL_FILES 20
#define FILE_PATCH_MAX_BYTES (512 * KIB)

static int64_t number_or(const struct exchange *exchange, const char *name, int64_t usual)
{
	return json_object_get(exchange->values, name) ? number_at(exchange->values, name) : usual;
}

static struct step_choice chosen(struct exchange *exchange)
{
	int64_t turn = number_at(exchange->values, "turn");
	struct step_choice choice = {.session_id = session_named(exchange),
	                             .from_turn = turn ? number_or(exchange, "since", turn) : 0,
	                             .to_turn = turn};

	if (json_object_get(exchange->values, "step"))
		LIST_PUSH(&exchange->arena, choice.steps)->step = number_at(exchange->values, "step");
	EACH_ITEM (path, json_object_get(exchange->values, "paths"))
		strs_add(&exchange->arena, &choice.paths, json_string_value(path));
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
	             MSG(history, exchange->workspace, .limit = number_or(exchange, "limit", USUAL_STEPS),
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
	exchange_ask(exchange, MSG(diff, exchange->workspace, chosen(exchange)), on_diff, gather_patch);
}

static void end_file(struct exchange *exchange)
{
	const json_t *changes = json_object_get(exchange->result, "changes");

	json_object_set_new(json_array_get(changes, json_array_size(changes) - 1), "patch",
	                    json_of_bytes(buf_bytes(&exchange->text)));
	buf_release(&exchange->text);
}

/* A patch that is too long is left out, so that the files after it are still listed. */
static bool gather_file(struct exchange *exchange, const struct client_event *event)
{
	const json_t *changes = json_object_get(exchange->result, "changes");
	json_t *file = json_array_get(changes, json_array_size(changes) - 1);

	if (event->file_effect) {
		end_file(exchange);
		return exchange_collect(exchange, "changes", message_to_json(event->frame->message));
	}
	if (!event->diff_text || flag_at(file, "cut"))
		return true;
	buf_add(&exchange->text, event->diff_text->text.at, event->diff_text->text.n);
	exchange->size += (int64_t)event->diff_text->text.n;
	if (exchange->text.n > FILE_PATCH_MAX_BYTES || exchange->size > REPLY_MAX_BYTES / 2) {
		json_object_set_new(file, "cut", json_true());
		exchange->size -= (int64_t)exchange->text.n;
		buf_release(&exchange->text);
	}
	return true;
}

static void on_changes(struct exchange *exchange, json_t *info)
{
	end_file(exchange);
	json_object_update(info, exchange->result);
	reply_json(exchange, STATUS_OK, info);
}

void get_changes(struct exchange *exchange)
{
	exchange->result = xchecked(json_pack("{s[]sb}", "changes", "cut", false));
	exchange_ask(exchange, MSG(diff, exchange->workspace, chosen(exchange), .by_file = true), on_changes,
	             gather_file);
}

/* To hands, being stopped by obstacles is a report. A script that checks only the status must see it too. */
static void reply_obstacles(struct exchange *exchange, const json_t *report)
{
	const json_t *obstacles = json_object_get(report, "obstacles"), *first = json_array_get(obstacles, 0);
	const json_t *damage = json_array_get(json_object_get(report, "damaged"), 0);
	bool forcible = false,
	     skippable = number_at(report, "conflicts") && json_array_size(json_object_get(report, "files"));
	struct err err;

	EACH_ITEM (obstacle, obstacles)
		forcible |= str_eq(json_text_at(obstacle, "kind"), "conflict") && !flag_at(obstacle, "firm");
	err_set(&err, ERR_CONFLICT, "%s: %s%s%s; dry_run lists all that is in the way%s%s",
	        flag_at(report, "applied") ? "only some files were taken back" : "nothing was changed",
	        json_text_at(first, "path") ?: "", first ? ": " : "",
	        json_text_at(first ?: damage, first ? "why" : "text") ?: "",
	        skippable ? "; skip_conflicts does the rest" : "",
	        forcible ? "; force saves later work and overwrites it" : "");
	reply_failure(exchange, &err);
}

static void on_report(struct exchange *exchange, json_t *report)
{
	bool hindered = json_array_size(json_object_get(report, "obstacles")) ||
	                json_array_size(json_object_get(report, "damaged"));

	if (hindered && !flag_at(report, "applied") && !flag_at(exchange->values, "dry_run"))
		reply_obstacles(exchange, report);
	else
		reply_json(exchange, STATUS_OK, report);
}

#define REVERSAL(exchange) \
	.folder = (exchange)->workspace, .dry_run = flag_at((exchange)->values, "dry_run"), \
	.force = flag_at((exchange)->values, "force"), \
	.skip_conflicts = flag_at((exchange)->values, "skip_conflicts"), \
	.keep_times = flag_at((exchange)->values, "keep_times")

void post_undo(struct exchange *exchange)
{
	struct step_choice choice = chosen(exchange);

	if (choice.to_turn ? !choice.session_id : number_at(exchange->values, "since"))
		reply_failure(exchange, &(struct err){ERR_INVALID, "since needs turn, and turn needs session"});
	else
		exchange_ask(exchange, MSG(undo, REVERSAL(exchange), .choice = choice), on_report, NULL);
}

void post_redo(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(redo, REVERSAL(exchange), .session_id = json_text_at(exchange->values, "session"),
	                 .step = number_or(exchange, "step", 0)),
	             on_report, NULL);
}

void get_prompts(struct exchange *exchange)
{
	exchange_relay(exchange, "prompts", NULL, NULL);
}

static void on_rewound(void *arg, const struct rewind_result *result, const struct err *failure)
{
	struct exchange *exchange = arg;
	OWNED(json) json_t *json = result ? rewind_to_json(result) : NULL;

	if (!result)
		reply_failure(exchange, failure);
	else if (result->refused && !flag_at(exchange->values, "dry_run"))
		reply_obstacles(exchange, json_object_get(json, "files"));
	else
		reply_json(exchange, STATUS_OK, json);
}

static void start_rewind(struct exchange *exchange)
{
	const json_t *values = exchange->values;
	const char *what = json_text_at(values, "what");
	struct rewind_order order = {session_named(exchange),
	                             number_at(values, "turn"),
	                             number_at(values, "count"),
	                             .keep_files = str_eq(what, "conversation"),
	                             .keep_conversation = str_eq(what, "files"),
	                             .dry_run = flag_at(values, "dry_run"),
	                             .force = flag_at(values, "force"),
	                             .skip_conflicts = flag_at(values, "skip_conflicts")};

	rewind_start(exchange->peer, order, &exchange->arena, on_rewound, exchange);
}

/* To hold one session may let another go, with its jobs, which a dry run must not. */
void post_rewind(struct exchange *exchange)
{
	if (number_at(exchange->values, "turn") && number_at(exchange->values, "count"))
		reply_failure(exchange, &(struct err){ERR_INVALID, "give turn or count, not both"});
	else if (flag_at(exchange->values, "dry_run"))
		start_rewind(exchange);
	else
		hold_session(exchange, start_rewind);
}
