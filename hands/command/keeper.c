#include "hands/command/keeper.h"

#include "hands/helpers/journal.h"
#include "hands/session/events.h"
#include "hands/session/secrets.h"
#include "hands/session/turn.h"

struct check {
	struct keeper *keeper;
	const struct caller *caller;
	struct arena *arena;
	struct helper worker;
	int64_t since;
	bool alive;                  /* as the keeper's was when it began */
	struct mask_undo_list undos; /* those still to be made; the first is under way */
};

static void on_question(void *arg, struct call *call)
{
	const struct check *check = arg;
	struct found_secrets found = {0};
	struct find_secrets request;

	if (!CALL_READ(call, find_secrets, &request))
		return;

	OWNED(matches) struct matches matches = matcher_scan(check->caller->session->secrets->all, request.text);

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

	if (journal_start(check->caller->session->hands, &check->worker, &ops, check, &err))
		conn_request(check->worker.conn, request, (struct expect){.done = done, .arg = check});
	else
		done(check, NULL, &err);
}

static void on_undone(void *arg, struct frame *response, const struct err *err);

static void go_on(struct check *check)
{
	struct keeper *keeper = check->keeper;

	helper_release(&check->worker);
	if (check->undos.n) {
		struct step_choice choice = {{&(struct step_ref){check->undos.at->step}, 1},
		                             .session_id = check->caller->session->record.info.id,
		                             .paths = STRS(check->undos.at->path)};

		ask(check, MSG(undo, check->caller->authority->site.workspace, choice, .final = true), on_undone);
		return;
	}
	if (check->alive && !keeper->alive)
		keeper_check(keeper, 0, false);
	free(check);
	keeper->checks--;
	keeper->checked(keeper->arg);
}

static void on_undone(void *arg, struct frame *response, UNUSED const struct err *err)
{
	struct check *check = arg;
	struct keeper *keeper = check->keeper;
	const char *path = check->undos.at->path;
	struct undo_report report;

	if (response && MSG_TAKE(response->message, undo_report, &report, check->arena) && report.applied &&
	    !report.conflicts && !report.lost && !report.failed) {
		turn_count_undone(check->caller->session, &report);
		outcome_add_masked(keeper->outcome, path, MASK_UNDONE);
	} else {
		if (!keeper->unmended || check->since < keeper->unmended)
			keeper->unmended = check->since;
		if (!strs_has(keeper->stuck, path)) {
			strs_add(check->arena, &keeper->stuck, path);
			outcome_add_masked(keeper->outcome, path, MASK_STUCK);
		}
	}
	check->undos.at++;
	check->undos.n--;
	go_on(check);
}

static void on_checked(void *arg, struct frame *response, const struct err *err)
{
	struct check *check = arg;
	struct err why = response ? (struct err){0} : *err;
	struct mask_findings findings;

	if (response && MSG_READ(response->message, mask_findings, &findings, check->arena, &why)) {
		check->undos = findings.undos;
		FOR_EACH (path, findings.copies)
			outcome_add_masked(check->keeper->outcome, *path, MASK_STAYS);
	} else {
		events_publish(
		        check->caller->session,
		        MSG(notice, "warning",
		            arena_format(check->arena, "a step was not checked for lost secrets: %s", why.text)));
	}
	go_on(check);
}

void keeper_check(struct keeper *keeper, int64_t since, bool alive)
{
	const struct caller *caller = &permit_decision(keeper->outcome->permit)->request->caller;

	since = keeper->unmended ?: since;
	keeper->unmended = 0;
	keeper->alive = alive;
	if (!since || !caller->is_brain)
		return;

	struct check *check = xalloc(sizeof(*check));

	*check = (struct check){keeper, caller, keeper->outcome->arena, .since = since, .alive = alive};
	keeper->checks++;
	ask(check, MSG(mask_check, caller->authority->site.workspace, caller->session->record.info.id, since),
	    on_checked);
}
