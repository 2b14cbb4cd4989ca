/* Starts a turn, relays what the brain says in it, and ends it. */
#include <inttypes.h>
#include <sodium.h>

#include "common/os/process.h"
#include "common/store/notices.h"
#include "common/text.h"
#include "hands/authority/endpoints.h"
#include "hands/command/command.h"
#include "hands/helpers/brain.h"
#include "hands/helpers/gate.h"
#include "hands/remote/tie.h"
#include "hands/serve/serve.h"
#include "hands/session/events.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"
#include "hands/session/secrets.h"
#include "hands/session/turn.h"
#include "hands/session/upkeep.h"
#include "hands/store/inbox.h"
#include "proto/turns.h"
#include "rules/secrets.h"

#define PATIENCE_MS 3000       /* for the brain to answer a cancel */
#define FAR_PATIENCE_MS 600000 /* for the far side to tell what a turn changed, if the link is down just then */
#define TITLE_MAX_BYTES 100

/* So that turn_ended fits in a frame, whatever the brain says. */
#define ANSWER_MAX_BYTES (8 * MIB)
#define REASON_MAX_BYTES (64 * KIB)

/* All that the brain may say to the user. It cannot forge a question, or a command that ran. */
static shape_fn *const brain_events[] = {
        text_shape,  reasoning_shape, tool_call_shape,    tool_result_shape,   plan_shape,
        usage_shape, notice_shape,    task_started_shape, named_prompts_shape, tool_image_shape,
};

static void on_brain_event(void *arg, struct frame *frame)
{
	OWNED(arena) struct arena arena = {0};
	struct open_turn *turn = arg;
	struct message event;
	void *body = events_read(frame, brain_events, countof(brain_events), &arena, &event);

	if (body && MSG_IS(event, usage))
		turn_count_reply(turn, body);
	if (body)
		events_publish(turn->session, event);
}

static void revoke_token(struct open_turn *turn)
{
	sodium_memzero(turn->token, sizeof(turn->token));
	timer_stop(turn->deadline);
	timer_stop(turn->alone);
	if (turn->asking)
		question_cancel(turn->asking);
	commands_end_turn(turn->session);
}

static struct bytes at_most(const char *text, size_t max)
{
	return (struct bytes){text, text ? text_cut(bytes_of(text), max) : 0};
}

static void conclude(struct open_turn *turn, struct outcome outcome)
{
	struct session *session = turn->session;
	struct bytes answer = at_most(outcome.answer, ANSWER_MAX_BYTES);

	if (turn->brain)
		conn_forget(turn->brain, turn->request);
	brain_forget(session->hands->brain, turn);
	timer_stop(turn->patience);
	far_turn_end(turn->tie);
	if (turn->tie)
		timer_set(turn->patience, *turn->token ? FAR_PATIENCE_MS : PATIENCE_MS);
	turn->brain = NULL;
	turn->over = true;
	if (outcome.messages > 0)
		session->record.messages = outcome.messages;
	FOR_EACH (note, turn->think.notes)
		if (outcome.notes_untold)
			store_add_note(session->hands, session->record.info.id, *note, IGNORED);

	/* As the machine goes down, the brain may be told to end before hands is. */
	turn->ended.cut_off = turn_is_task(turn->kind) && !turn->limit && !turn->lent &&
	                      (*turn->token ? outcome.ending == ENDING_CANCELLED : session->hands->stopping);
	if (turn->limit)
		outcome = (struct outcome){ENDING_LIMIT, .reason = turn->limit};
	else if (turn->failure)
		outcome = (struct outcome){ENDING_FAILED, .reason = turn->failure};
	else if (!*turn->token)
		outcome = (struct outcome){ENDING_CANCELLED,
		                           .reason = session->hands->stopping ? "waldo was stopped" : "cancelled"};
	turn->ended.ending = outcome.ending;
	turn->ended.answer = answer.at ? arena_copy(&turn->arena, answer.at, answer.n) : NULL;
	turn->ended.reason = session_masked(session, at_most(outcome.reason, REASON_MAX_BYTES), &turn->arena);
	turn->ended.fault = session_masked(session, at_most(outcome.fault, TITLE_MAX_BYTES), &turn->arena);
	turn->ended.cause = session_masked(session, at_most(outcome.cause, REASON_MAX_BYTES), &turn->arena);
	revoke_token(turn);
	session_sweep(session);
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

static void wake_brain(void *arg)
{
	struct open_turn *turn = arg;

	if (turn->lent)
		on_brain_ready(turn, turn->owner->conn, NULL);
	else
		brain_when_ready(turn->session->hands->brain, on_brain_ready, turn);
}

static void give_up(void *arg)
{
	struct open_turn *turn = arg;

	if (!turn->over)
		conclude(turn, (struct outcome){ENDING_CANCELLED});
	else if (turn->tie)
		far_turn_forget(turn->tie);
}

void turn_stop(struct session *session)
{
	struct open_turn *turn = session->turn;

	if (turn && turn->over && turn->tie)
		timer_set(turn->patience, 0);
	if (!turn || !*turn->token)
		return;
	if (turn->brain)
		conn_cancel(turn->brain, turn->request);
	far_turn_cancel(turn->tie);
	timer_set(turn->patience, turn->brain && !turn->lent ? PATIENCE_MS : 0);
	brain_forget(session->hands->brain, turn);
	revoke_token(turn);
}

static void on_far_failure(void *turn)
{
	turn_stop(((struct open_turn *)turn)->session);
}

static void on_deadline(void *arg)
{
	struct open_turn *turn = arg;

	if (!turn->limit)
		turn->limit = arena_format(&turn->arena,
		                           "the time limit of %" PRId64 " s was reached (--timeout, or turn_seconds)",
		                           turn->authority->settings.turn_seconds);
	turn_stop(turn->session);
}

void turn_detach(struct open_turn *turn)
{
	const struct settings *settings = &turn->authority->settings;

	turn->owner = NULL;
	if (!settings->turn_seconds && settings->unattended_seconds)
		timer_set(turn->alone,
		          (settings->unattended_seconds < INT32_MAX ? settings->unattended_seconds : INT32_MAX) * 1000);
}

static void free_turn(struct open_turn *turn)
{
	turn->session->turn = NULL;
	authority_release(&turn->authority);
	timer_free(turn->deadline);
	timer_free(turn->alone);
	timer_free(turn->patience);
	arena_release(&turn->arena);
	free(turn);
}

void turn_settle(struct session *session)
{
	struct open_turn *turn = session->turn;

	if (!turn || !turn->over || turn->tie || commands_hold_turn(session))
		return;

	struct caller caller = caller_in_turn(session);

	turn->ended.total = session->record.info.total;
	session->record.info.cut_off = turn->ended.cut_off;
	if (turn->ended.cut_off || (!turn->owner && turn_has_prompt(turn->kind)))
		news_of_turn(&caller, &turn->ended);
	events_publish(session, MSG_OF(turn_ended, &turn->ended));
	free_turn(turn);
	session->record.info.running = false;
	session->record.info.updated = clock_unix_ms();
	session_save(session);
	upkeep_soon(session->hands->upkeep);
}

static bool brief_brain(struct open_turn *turn, const struct turn *request, struct err *err)
{
	struct session *session = turn->session;
	const struct caller caller = caller_in_turn(session);
	const struct authority *authority = turn->authority;
	const struct session_info *info = &session->record.info;
	struct arena *arena = &turn->arena;
	struct think *think = &turn->think;
	struct secret_signs signs = secret_signs(arena);
	const char *catalogue = authority->settings.catalogue_url;
	bool uses_model = turn_uses_model(request->kind) && !turn->lent;
	struct settings told = authority->settings;

	told.notify_url = NULL; /* knowing it is often all that posting takes */
	if (info->remote)       /* the service's key stays here, and commands do not */
		told.search_service = told.search_url = NULL;
	if (!secrets_learn(&caller, (struct cap_list){0}, err))
		return false;
	if (uses_model && authority->vault_fault)
		return err_set(err, ERR_DENIED, "%s", authority->vault_fault);
	*think = (struct think){
	        .session = info->id,
	        .token = turn->token,
	        .turn = turn->lent ? request->turn : info->turns + 1,
	        .messages = session->record.messages,
	        .kind = request->kind,
	        .prompt = session_masked(session, bytes_of(request->prompt), arena),
	        .settings = settings_changed(&told, arena),
	        .workspace = info->workspace,
	        .remote = info->remote,
	        .os = os_name(),
	        .shell = process_shell(NULL, arena),
	        .tier = authority->tier,
	        .unisolated = !authority->isolated,
	        .read_only = caller.read_only,
	        .grants = grants_standing(&caller, arena),
	        .withheld = withheld_names(&signs, authority->request.env, arena),
	        .has_plugins = plugins_configured(&caller),
	        .total = info->total,
	};
	if (request->kind == TURN_SHELL && request->prompt && !str_eq(think->prompt, request->prompt))
		return err_set(err, ERR_INVALID,
		               "that command holds a secret, which must not reach the model; run it with `waldo exec`");
	FOR_EACH (image, request->images)
		MSG_COPY(image, LIST_PUSH(arena, think->images), image, arena);
	FOR_EACH (secret, authority->secrets)
		if (secret->hosts.n)
			strs_add(arena, &think->secrets, secret->name);
	if (uses_model && !endpoints_resolve(session->hands, authority, arena, &think->endpoints, err))
		return false;
	if (request->kind == TURN_MODELS && catalogue &&
	    !endpoint_of_url(session->hands, authority, catalogue, arena, LIST_PUSH(arena, think->endpoints), err))
		return err_context(err, "catalogue_url");
	if (!session->transient && turn_has_prompt(request->kind))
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

	if ((!info->title || !think->messages) && !str_empty(think->prompt) && turn_has_prompt(turn->kind)) {
		const char *start = think->prompt + strspn(think->prompt, " \t\r\n");
		struct bytes line = {start, strcspn(start, "\r\n")};

		info->title = arena_copy(&session->arena, line.at, text_cut(line, TITLE_MAX_BYTES));
	}
	info->turns = turn->ended.turn = think->turn;
	info->turn_seq = info->last_seq;
	info->running = true;
	info->cut_off = false;
	info->tier = info->remote ? info->tier : turn->authority->tier;
	info->isolated = info->remote ? info->isolated : turn->authority->isolated;
	info->updated = clock_unix_ms();
	session->told_unstored = false;
	session_save(session);
	const struct model_service *named = model_service_of(turn->authority->settings.provider);
	const char *provider = model->provider && named && named->word ? named->word : model->provider;

	events_publish(session, MSG(turn_started, think->turn, turn->kind, think->prompt, provider, model->model,
	                            (int64_t)think->images.n));
	if (turn_has_prompt(turn->kind))
		tell_notices(session);
	if (turn_has_prompt(turn->kind) && think->turn > 1)
		inbox_pass_session(session->hands, info->id);
}

static bool make_way(struct session *session, enum turn_kind kind, struct err *err)
{
	if (session->hands->stopping)
		return err_set(err, ERR_BUSY, "waldo is stopping");
	if (session->turn)
		return err_set(err, ERR_BUSY, "this session is in a turn; `waldo attach` follows it");
	if (session->rewinding)
		return err_set(err, ERR_BUSY, "this session is being rewound; try again");
	return !turn_runs_tools(kind) || session_follow_workspace(session, err);
}

static bool check_images(const struct turn *request, struct err *err)
{
	if (request->images.n && !turn_is_task(request->kind))
		return err_set(err, ERR_INVALID, "a turn of kind %s takes no image",
		               turn_kind_name((int)request->kind));
	return images_fit(request->images, err);
}

/* The near side has one turn at a time, so one that is still open here was left by a link that it has lost. */
static bool check_lending(struct session *session, const struct turn *request, struct err *err)
{
	if (!request->token)
		return true;
	if (strlen(request->token) != TOKEN_LENGTH || request->turn < 1 || request->detach || request->outlives ||
	    session->ties)
		return err_set(err, ERR_INVALID,
		               "a lent turn has a token and a number, runs here, and ends with its connection");
	if (session->turn && session->turn->lent)
		turn_stop(session);
	return true;
}

static struct open_turn *new_turn(struct peer *peer, const struct caller *client, const struct turn *request)
{
	struct open_turn *turn = xalloc(sizeof(*turn));
	struct loop *loop = peer->hands->loop;

	*turn = (struct open_turn){client->session,
	                           authority_hold(client->authority),
	                           .kind = request->kind,
	                           .owner = peer,
	                           .outlives = request->outlives,
	                           .lent = request->token != NULL,
	                           .alone = timer_new(loop, turn_count_time_alone, turn),
	                           .patience = timer_new(loop, give_up, turn),
	                           .deadline = timer_new(loop, on_deadline, turn)};
	if (turn->lent)
		memcpy(turn->token, request->token, TOKEN_LENGTH);
	else
		random_hex(turn->token, sizeof(turn->token));
	return turn;
}

bool on_turn(struct peer *peer, struct call *call, struct turn *request, struct err *err)
{
	static const struct tie_ops tie_ops = {wake_brain, on_far_failure};
	struct session *session = session_of(peer, request->session, err);
	struct caller client;

	if (!session || !check_images(request, err) || !check_lending(session, request, err) ||
	    !make_way(session, request->kind, err) || !caller_of(peer, request->session, NULL, &client, err))
		return false;

	bool goes_far = session->record.info.remote && request->kind != TURN_CHECK && request->kind != TURN_MODELS;
	struct tie *tie = tie_of(session, peer->remote);

	if (goes_far && !(tie && tie->subscription))
		return err_set(err, ERR_CLOSED, "the link to %s is lost", session->record.info.remote);

	struct open_turn *turn = session->turn = new_turn(peer, &client, request);
	int64_t seconds = client.authority->settings.turn_seconds;

	if (!brief_brain(turn, request, err)) {
		free_turn(turn);
		return false;
	}
	if (seconds)
		timer_set(turn->deadline, (seconds < INT32_MAX ? seconds : INT32_MAX) * 1000);
	if (request->detach)
		turn_detach(turn);
	commands_begin_turn(&client);
	if (goes_far)
		far_turn_begin(tie, turn, &tie_ops);
	else
		wake_brain(turn);
	announce(turn);
	return call_answer(call, MSG(turn_info, turn->think.turn));
}

/* Any client may stop a turn: that takes no authority that it lacks. */
bool on_turn_cancel(struct peer *peer, struct call *call, struct turn_cancel *request, UNUSED struct err *err)
{
	struct session *session = session_live(peer->hands, request->session);

	if (session)
		turn_stop(session);
	return call_answer(call, MSG(ok));
}

/* The brain names no host: only which of the user's endpoints it wants. */
bool on_dial(struct peer *peer, struct call *call, struct dial *request, struct err *err)
{
	struct caller caller;

	if (!caller_of(peer, NULL, request->token, &caller, err))
		return false;

	struct endpoint_list endpoints = caller.session->turn->think.endpoints;

	if (request->endpoint < 0 || (size_t)request->endpoint >= endpoints.n || !endpoints.at[request->endpoint].host)
		return err_set(err, ERR_DENIED, "this turn has no such endpoint");
	gate_dial(peer->hands->gate, endpoints.at[request->endpoint].host, endpoints.at[request->endpoint].port, call,
	          peer->pid);
	return true;
}
