/* The requests that open, list and remove sessions. */
#include "hands/command/command.h"
#include "hands/core/watch.h"
#include "hands/helpers/brain.h"
#include "hands/remote/tie.h"
#include "hands/serve/serve.h"
#include "hands/session/events.h"
#include "hands/session/notify.h"
#include "hands/session/question.h"
#include "hands/session/turn.h"
#include "hands/session/upkeep.h"

#define LISTED_BY_DEFAULT 1000
#define LISTED_AT_MOST 10000
#define SAVE_AGAIN_MS 2000

/* One that a full disk kept from being saved stays until it is. */
static void sweep(void *arg)
{
	struct session *session = arg;

	watch_tell(session->hands);
	turn_settle(session);
	ties_sweep(session);

	bool wanted = (session->holds && !session->hands->stopping) || session->turn || session->rewinding;

	commands_sweep(session, wanted);
	if (wanted || session->commands)
		return;
	if (session->hands->stopping || session_save_if_behind(session, IGNORED))
		session_free(session);
	else
		timer_set(session->sweeper, SAVE_AGAIN_MS);
}

/* Whether that leaves a turn to go on by itself. */
static bool let_go(struct session *session, struct peer *peer)
{
	struct hold *hold = session_hold(session, peer);
	struct open_turn *turn = session->turn;

	if (!hold)
		return false;
	hold_free(session, hold);
	session_sweep(session);
	if (!turn || turn->owner != peer)
		return false;
	if (turn->outlives && turn->over) { /* but for what its commands have to report */
		turn->owner = NULL;
		return false;
	}
	if (!turn->outlives || !*turn->token) {
		turn_stop(session);
		return false;
	}
	turn_detach(turn);
	return true;
}

void session_leave(struct session *session, struct peer *peer)
{
	OWNED(mem) char *remedy = xformat("To stop it, run: waldo stop %s", session->record.info.id);

	if (!let_go(session, peer) || events_can_ask(session))
		return;

	struct caller caller = caller_in_turn(session);

	notify_user(&caller, "goes on without its terminal", remedy);
	if (questions_waiting(session->hands, session))
		notify_of_question(&caller);
}

struct session *session_open_own(struct hands *hands, const struct session_open *request, struct err *err)
{
	return session_open(hands, NULL, request, sweep, err);
}

static struct session_info describe(const struct session *session)
{
	struct session_info info = session->record.info;

	info.waiting = questions_waiting(session->hands, session);
	return info;
}

/* The grants are the far side's to understand. */
static bool open_remote(struct remote *remote, struct call *call, const struct session_open *request, struct err *err)
{
	struct session_open own = *request;

	if (remote->lost || !remote->workspace)
		return err_set(err, ERR_CLOSED, "the link to %s is lost", remote->host);
	own.remote = remote->host;
	own.workspace = remote->workspace;
	own.grants = (struct needs){0};
	own.id = NULL;

	struct session *session = session_open(remote->hands, remote->peer, &own, sweep, err);

	if (session)
		tie_open(remote, session, call, request);
	return session;
}

bool on_session_open(struct peer *peer, struct call *call, struct session_open *request, struct err *err)
{
	if (peer->hands->stopping)
		return err_set(err, ERR_UNAVAILABLE, "waldo is stopping; try again");
	if (peer->remote)
		return open_remote(peer->remote, call, request, err);
	request->remote = NULL;

	const struct session *session = session_open(peer->hands, peer, request, sweep, err);

	if (!session)
		return false;

	const struct authority *own = session_hold(session, peer)->authority;
	struct session_info info = describe(session);

	/* A client's banner covers its own turns, and the one that it joins. */
	if (!session->turn || info.isolated) {
		info.tier = own->tier;
		info.isolated = own->isolated;
	}
	return call_answer(call, MSG_OF(session_info, &info));
}

bool on_session_set(struct peer *peer, struct call *call, struct session_set *request, struct err *err)
{
	struct session *session = session_of(peer, request->session, err);

	return session && (!session->turn || err_set(err, ERR_BUSY, "settings cannot change during a turn")) &&
	       hold_renew(session, session_hold(session, peer), request->settings, err) && call_answer(call, MSG(ok));
}

bool on_session_close(struct peer *peer, struct call *call, struct session_close *request, struct err *err)
{
	struct session *session = session_of(peer, request->session, err);

	if (session)
		let_go(session, peer);
	return session && call_answer(call, MSG(ok));
}

bool on_sessions(struct peer *peer, struct call *call, struct sessions *request, struct err *err)
{
	int64_t limit = request->limit < 1                ? LISTED_BY_DEFAULT
	                : request->limit < LISTED_AT_MOST ? request->limit
	                                                  : LISTED_AT_MOST;
	struct session_info_list list = {0};
	const char *workspace = NULL;

	if (request->workspace && peer->remote)
		workspace = store_remote_name(peer->remote->host, request->workspace, &call->arena);
	if ((request->workspace && !workspace &&
	     !(workspace = path_resolve(NULL, request->workspace, &call->arena, err))) ||
	    !store_list_sessions(peer->hands, (struct sessions){workspace, limit, request->id, request->each},
	                         &call->arena, &list, err))
		return false;
	FOR_EACH (info, list) {
		const struct session *live = session_live(peer->hands, info->id);

		if (live)
			*info = describe(live);
	}
	return call_answer(call, MSG(session_listing, list));
}

static void on_transcript(void *arg, struct frame *response, const struct err *failure)
{
	struct call *call = arg;
	struct transcript transcript;
	struct err err;

	if (response && MSG_READ(response->message, transcript, &transcript, &call->arena, &err))
		call_reply(call, MSG_OF(transcript, &transcript));
	else
		call_fail(call, response ? &err : failure);
}

bool on_session_export(struct peer *peer, struct call *call, struct session_export *request, struct err *err)
{
	struct session_record record;

	if (!store_find_session(peer->hands, request->session, NULL, &call->arena, &record, err))
		return false;
	request->session = record.info.id;
	request->has_messages = record.messages > 0;
	brain_ask(peer->hands->brain, MSG_OF(session_export, request),
	          (struct expect){.done = on_transcript, .arg = call, .deadline_ms = BRAIN_ANSWER_MS});
	return true;
}

bool on_session_delete(struct peer *peer, struct call *call, struct session_delete *request, struct err *err)
{
	struct session_record record;

	if (!store_find_session(peer->hands, request->session, NULL, &call->arena, &record, err))
		return false;

	struct session *live = session_live(peer->hands, record.info.id);

	if (live && (live->holds || live->turn || live->rewinding))
		return err_set(err, ERR_BUSY, "session %s is in use; stop its task or close its terminal first",
		               record.info.id);
	if (live)
		live->transient = true; /* it is on its way out, and must not save itself again */
	upkeep_delete_session(peer->hands, record.info.id, call);
	return true;
}
