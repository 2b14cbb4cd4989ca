#include "hands/session/turn.h"

#include <sodium.h>

#include "common/os/process.h"
#include "common/store/notices.h"
#include "common/text.h"
#include "hands/brain.h"
#include "hands/command/command.h"
#include "hands/command/plugins.h"
#include "hands/endpoints.h"
#include "hands/routes.h"
#include "hands/session/events.h"
#include "hands/session/grants.h"
#include "hands/session/notify.h"
#include "hands/session/question.h"
#include "hands/session/upkeep.h"
#include "journal/store/changes.h"

#define PATIENCE_MS 3000 /* for the brain to answer a cancel */
#define TITLE_MAX_BYTES 100
#define UNASKED_MAX 64

/* So that turn_ended fits in a frame, whatever the brain says. */
#define ANSWER_MAX_BYTES (8 * MIB)
#define REASON_MAX_BYTES (64 * KIB)

/* All that the brain may say to the user. It cannot forge a question, or a command that ran. */
static const struct shape *(*const brain_events[])(void) = {
        text_shape, reasoning_shape, tool_call_shape, tool_result_shape, plan_shape, usage_shape, notice_shape,
};

static void on_brain_event(void *arg, struct frame *frame)
{
	OWNED(arena) struct arena arena = {0};
	struct open_turn *turn = arg;
	struct err ignored;

	for (size_t i = 0; i < countof(brain_events); i++) {
		const struct shape *shape = brain_events[i]();

		if (!str_eq(frame->message.type, shape->name))
			continue;

		void *event = arena_alloc(&arena, shape->size);

		if (message_read(frame->message, shape, event, &arena, &ignored))
			events_publish(turn->session, (struct message){shape->name, shape, event});
	}
}

static void revoke_token(struct open_turn *turn)
{
	sodium_memzero(turn->token, sizeof(turn->token));
	if (turn->session->turn_question)
		question_cancel(turn->session->turn_question);
	commands_end_turn(turn->session);
}

static struct bytes at_most(const char *text, size_t max)
{
	return (struct bytes){text, text ? text_cut(bytes_of(text), max) : 0};
}

static void conclude(struct open_turn *turn, struct outcome outcome)
{
	struct bytes answer = at_most(outcome.answer, ANSWER_MAX_BYTES);
	struct bytes reason = at_most(outcome.reason, REASON_MAX_BYTES);

	if (turn->brain)
		conn_forget(turn->brain, turn->request);
	brain_forget(turn->session->hands->brain, turn);
	timer_stop(turn->patience);
	turn->brain = NULL;
	turn->over = true;
	if (outcome.messages > 0)
		turn->session->record.messages = outcome.messages;
	turn->ended.ending = *turn->token ? outcome.ending : ENDING_CANCELLED;
	turn->ended.answer = answer.at ? arena_copy(&turn->arena, answer.at, answer.n) : NULL;
	turn->ended.reason = *turn->token                     ? session_masked(turn->session, reason, &turn->arena)
	                     : turn->session->hands->stopping ? "waldo was stopped"
	                                                      : "cancelled";
	revoke_token(turn);
	session_sweep(turn->session);
}

static void on_outcome(void *arg, struct frame *response, const struct err *failure)
{
	struct open_turn *turn = arg;
	struct outcome outcome = {ENDING_FAILED};
	struct err err;

	turn->brain = NULL;
	if (!response)
		outcome.reason =
		        failure->code == ERR_CLOSED ? "the brain died; resume the session to go on" : failure->text;
	else if (!MSG_READ(response->message, outcome, &outcome, &turn->arena, &err))
		outcome = (struct outcome){ENDING_FAILED, .reason = err.text};
	conclude(turn, outcome);
}

static void on_brain_ready(void *arg, struct conn *conn, const struct err *err)
{
	struct open_turn *turn = arg;

	turn->brain = conn;
	if (conn)
		turn->request = conn_request(conn, MSG_OF(think, &turn->think),
		                             (struct expect){on_outcome, on_brain_event, turn});
	else
		on_outcome(turn, NULL, err);
}

static void give_up(void *turn)
{
	conclude(turn, (struct outcome){ENDING_CANCELLED});
}

void turn_stop(struct session *session)
{
	struct open_turn *turn = session->turn;

	if (!turn || !*turn->token)
		return;
	if (turn->brain)
		conn_cancel(turn->brain, turn->request);
	timer_set(turn->patience, turn->brain ? PATIENCE_MS : 0);
	brain_forget(session->hands->brain, turn);
	revoke_token(turn);
}

static void free_turn(struct open_turn *turn)
{
	timer_free(turn->patience);
	arena_release(&turn->arena);
	free(turn);
}

void turn_settle(struct session *session)
{
	struct open_turn *turn = session->turn;

	if (!turn || !turn->over || commands_hold_turn(session))
		return;
	events_publish(session, MSG_OF(turn_ended, &turn->ended));
	if (!turn->owner && !events_watched(session) && turn->ended.ending != ENDING_CANCELLED)
		notify_user(session, turn->ended.ending == ENDING_DONE ? "has finished" : "has stopped",
		            arena_format(&turn->arena, "waldo attach %s", session->record.info.id));
	session->turn = NULL;
	session->record.info.running = false;
	session->record.info.updated = clock_unix_ms();
	session_save(session);
	upkeep_soon(session->hands->upkeep);
	free_turn(turn);
}

bool turn_allows_tool(const struct session *session, const char *tool, struct err *err)
{
	enum turn_kind kind = session->turn->kind;

	if (kind != TURN_PROMPT && kind != TURN_PLAN && kind != TURN_CALL)
		return err_set(err, ERR_DENIED, "a turn of kind %s uses no tool", turn_kind_name((int)kind));
	return settings_allow_tool(&session->setup->settings, tool) ||
	       err_set(err, ERR_DENIED, "the user has turned the %s tool off", tool);
}

void turn_pass_on(struct session *session, const char *text)
{
	const struct open_turn *turn = session->turn;
	const char *id = session->record.info.id;
	struct err err;

	if (turn && turn->brain && *turn->token)
		conn_notify(turn->brain, MSG(user_said, id, text));
	else if (!store_add_note(session->hands, id, text, &err))
		events_warn_unstored(session, &err);
}

void turn_count_changes(struct session *session, const struct changes *changes)
{
	if (session->turn)
		changes_add(&session->turn->ended.changes, changes);
}

static void deduct(int64_t *count, int64_t n)
{
	*count -= n < *count ? n : *count;
}

void turn_count_undone(struct session *session, const struct undo_report *report)
{
	if (!session->turn || !report->steps.n || report->steps.at->turn != session->record.info.turns)
		return;

	struct changes *total = &session->turn->ended.changes;

	deduct(&total->added, report->changes.removed);
	deduct(&total->changed, report->changes.changed);
	deduct(&total->removed, report->changes.added);
	if (!total->added && !total->changed && !total->removed)
		total->step = 0;
}

void turn_count_unasked(struct session *session, struct cap_list caps)
{
	struct open_turn *turn = session->turn;

	FOR_EACH (cap, caps)
		if (turn && turn->ended.unasked.n < UNASKED_MAX && !caps_include(turn->ended.unasked, cap))
			MSG_COPY(cap, LIST_PUSH(&turn->arena, turn->ended.unasked), cap, &turn->arena);
}

static bool brief_brain(struct open_turn *turn, const struct turn *request, struct err *err)
{
	struct session *session = turn->session;
	const struct setup *setup = session->setup;
	const struct session_info *info = &session->record.info;
	struct arena *arena = &turn->arena;
	struct think *think = &turn->think;
	bool uses_model = request->kind != TURN_TOOLS && request->kind != TURN_CALL;
	bool is_task = request->kind == TURN_PROMPT || request->kind == TURN_PLAN;

	session_learn_secrets(session);
	if (uses_model && setup->vault_fault)
		return err_set(err, ERR_DENIED, "%s", setup->vault_fault);
	*think = (struct think){
	        .session = info->id,
	        .token = turn->token,
	        .turn = info->turns + 1,
	        .messages = session->record.messages,
	        .kind = request->kind,
	        .prompt = session_masked(session, bytes_of(request->prompt), arena),
	        .settings = settings_changed(&setup->settings, arena),
	        .workspace = info->workspace,
	        .os = os_name(),
	        .shell = process_shell(NULL, arena),
	        .tier = setup->tier,
	        .read_only = info->read_only || request->kind == TURN_PLAN,
	        .has_plugins = plugins_configured(session),
	};
	FOR_EACH (secret, setup->secrets)
		if (secret->hosts.n)
			strs_add(arena, &think->secrets, secret->name);
	if (uses_model && !endpoints_resolve(&setup->settings, setup->request.env, setup->secrets, info->workspace,
	                                     arena, &think->endpoints, err))
		return false;
	if (!session->transient && is_task)
		think->notes = store_take_notes(session->hands, info->id, arena);
	return true;
}

static void tell_notices(struct session *session)
{
	OWNED(arena) struct arena arena = {0};
	struct strs notices = {0};

	notices_take(session->hands->paths.state, &arena, &notices);
	notices_take(session->hands->journals, &arena, &notices);
	FOR_EACH (text, notices)
		events_publish(session, MSG(notice, "warning", *text));
}

static void announce(struct open_turn *turn)
{
	struct session *session = turn->session;
	struct session_info *info = &session->record.info;
	const struct think *think = &turn->think;
	const struct endpoint *model = think->endpoints.n ? think->endpoints.at : &(struct endpoint){0};

	if (!info->title && think->prompt && (turn->kind == TURN_PROMPT || turn->kind == TURN_PLAN)) {
		const char *start = think->prompt + strspn(think->prompt, " \t\r\n");
		struct bytes line = {start, strcspn(start, "\r\n")};

		info->title = arena_copy(&session->arena, line.at, text_cut(line, TITLE_MAX_BYTES));
	}
	info->turns = turn->ended.turn = think->turn;
	info->turn_seq = info->last_seq;
	info->running = true;
	info->updated = clock_unix_ms();
	session->told_unstored = false;
	session_save(session);
	events_publish(session,
	               MSG(turn_started, think->turn, turn->kind, think->prompt, model->provider, model->model));
	if (turn->kind == TURN_PROMPT || turn->kind == TURN_PLAN)
		tell_notices(session);
}

void on_turn(struct peer *peer, struct call *call)
{
	struct session *session;
	struct turn request;
	struct err err;

	if (!CALL_READ(call, turn, &request) || !(session = session_of(peer, call, request.session, NULL)))
		return;
	if (session->turn || peer->hands->stopping) {
		call_refuse(call, ERR_BUSY, "%s",
		            session->turn ? "this session is in a turn; `waldo attach` follows it"
		                          : "waldo is stopping");
		return;
	}
	if ((request.kind == TURN_PROMPT || request.kind == TURN_PLAN || request.kind == TURN_CALL) &&
	    !session_follow_workspace(session, &err)) {
		call_fail(call, &err);
		return;
	}

	struct open_turn *turn = xalloc(sizeof(*turn));

	*turn = (struct open_turn){session, .kind = request.kind, .owner = request.detach ? NULL : peer,
	                           .patience = timer_new(peer->hands->loop, give_up, turn)};
	random_hex(turn->token, sizeof(turn->token));
	if (!brief_brain(turn, &request, &err)) {
		free_turn(turn);
		call_fail(call, &err);
		return;
	}
	session->turn = turn;
	brain_when_ready(peer->hands->brain, on_brain_ready, turn);
	announce(turn);
	call_reply(call, MSG(turn_info, turn->think.turn));
}

/* Any client may stop a turn: that takes no authority that it lacks. */
void on_turn_cancel(struct peer *peer, struct call *call)
{
	struct turn_cancel request;

	if (!CALL_READ(call, turn_cancel, &request))
		return;

	struct session *session = session_live(peer->hands, request.session);

	if (session)
		turn_stop(session);
	call_reply(call, MSG(ok));
}

/* The brain names no host: only which of the user's endpoints it wants. */
void on_dial(struct peer *peer, struct call *call)
{
	const struct session *session;
	struct dial request;

	if (!CALL_READ(call, dial, &request) || !(session = session_of(peer, call, NULL, request.token)))
		return;

	struct endpoint_list endpoints = session->turn->think.endpoints;

	if (request.endpoint < 0 || (size_t)request.endpoint >= endpoints.n || !endpoints.at[request.endpoint].host)
		call_refuse(call, ERR_DENIED, "this turn has no such endpoint");
	else
		gate_dial(peer->hands->gate, endpoints.at[request.endpoint].host, endpoints.at[request.endpoint].port,
		          call, peer->pid);
}
