#include "hands/command/keeper.h"

#include "hands/relay.h"
#include "hands/session/events.h"
#include "hands/session/turn.h"

struct check {
	struct command *command;
	struct conn *worker;
	int64_t since;
	bool alive;                  /* whether the command had processes when it began */
	struct mask_undo_list undos; /* those still to be made; the first is under way */
};

static void on_question(void *arg, struct call *call)
{
	const struct check *check = arg;
	struct found_secrets found = {0};
	struct find_secrets request;

	if (!CALL_READ(call, find_secrets, &request))
		return;

	OWNED(matches) struct matches matches = mask_find(check->command->session->mask, request.text);

	FOR_EACH (span, matches)
		LIST_PUSH(&call->arena, found.secrets)->value =
		        (struct bytes){request.text.at + span->start, span->end - span->start};
	call_reply(call, MSG_OF(found_secrets, &found));
}

static void ask(struct check *check, struct message request,
                void (*done)(void *arg, struct frame *response, const struct err *err))
{
	static const struct conn_ops ops = {.request = on_question};
	struct err err;

	if ((check->worker = relay_worker(check->command->session->hands, &ops, check, &err)))
		conn_request(check->worker, request, (struct expect){.done = done, .arg = check});
	else
		done(check, NULL, &err);
}

/* A file has one entry, with the worst that came of it. */
static void note(struct command *command, const char *path, enum mask_fate fate)
{
	struct session *session = command->session;
	struct masked_file *entry = NULL;
	struct err ignored;

	path = session_masked(session, bytes_of(path), &command->arena);
	if (fate == MASK_STUCK && strs_has(command->stuck, path))
		return;
	if (fate == MASK_STUCK)
		strs_add(&command->arena, &command->stuck, path);
	FOR_EACH (file, command->end.masked)
		entry = str_eq(file->path, path) ? file : entry;
	if (entry && entry->fate >= fate)
		return;
	*(entry ?: LIST_PUSH(&command->arena, command->end.masked)) = (struct masked_file){path, fate};
	if (fate == MASK_STAYS)
		return;

	const char *text =
	        arena_format(&command->arena, "the model put " MASK_TEXT " in a secret's place in %s, %s", path,
	                     fate == MASK_UNDONE ? "so that file was put back"
	                                         : "and it could not be put back; see `waldo history`");

	hands_note(session->hands, session->record.info.id, "secret_masked", text, &ignored);
	events_publish(session, MSG(notice, "warning", text));
}

static void on_undone(void *arg, struct frame *response, const struct err *err);

static void go_on(struct check *check)
{
	struct command *command = check->command;

	conn_free(check->worker);
	if (check->undos.n) {
		struct step_choice choice = {{&(struct step_ref){check->undos.at->step}, 1},
		                             .session_id = command->session->record.info.id,
		                             .paths = STRS(check->undos.at->path)};

		ask(check, MSG(undo, command->launch.step.workspace, choice, .final = true), on_undone);
		return;
	}
	if (check->alive && !command->child)
		keeper_check(command, 0);
	free(check);
	command->checks--;
	session_sweep(command->session);
	command_notify(command);
}

static void on_undone(void *arg, struct frame *response, UNUSED const struct err *err)
{
	struct check *check = arg;
	struct command *command = check->command;
	struct undo_report report;
	struct err ignored;
	bool whole = response && MSG_READ(response->message, undo_report, &report, &command->arena, &ignored) &&
	             report.applied && !report.conflicts && !report.lost && !report.failed;

	if (whole)
		turn_count_undone(command->session, &report);
	else if (!command->unmended || check->since < command->unmended)
		command->unmended = check->since;
	note(command, check->undos.at->path, whole ? MASK_UNDONE : MASK_STUCK);
	check->undos.at++;
	check->undos.n--;
	go_on(check);
}

static void on_checked(void *arg, struct frame *response, const struct err *err)
{
	struct check *check = arg;
	struct command *command = check->command;
	struct err why = response ? (struct err){0} : *err;
	struct mask_findings findings;

	if (response && MSG_READ(response->message, mask_findings, &findings, &command->arena, &why)) {
		MSG_COPY(mask_findings, &findings, &findings, &command->arena);
		check->undos = findings.undos;
		FOR_EACH (path, findings.copies)
			note(command, *path, MASK_STAYS);
	} else {
		events_publish(
		        command->session,
		        MSG(notice, "warning",
		            arena_format(&command->arena, "a step was not checked for lost secrets: %s", why.text)));
	}
	go_on(check);
}

void keeper_check(struct command *command, int64_t since)
{
	const struct session *session = command->session;

	since = command->unmended ?: since;
	command->unmended = 0;
	if (!since || !command->order.from_brain || mask_is_empty(session->mask))
		return;

	struct check *check = xalloc(sizeof(*check));

	*check = (struct check){command, .since = since, .alive = command->child != NULL};
	command->checks++;
	ask(check, MSG(mask_check, command->launch.step.workspace, session->record.info.id, since), on_checked);
}
