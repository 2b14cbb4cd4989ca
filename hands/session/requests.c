/* The requests that open, list and remove sessions. */
#include "hands/brain.h"
#include "hands/routes.h"
#include "hands/session/session.h"
#include "hands/session/upkeep.h"

#define LISTED_BY_DEFAULT 1000
#define LISTED_AT_MOST 10000
#define BRAIN_MS 60000

void on_session_open(struct peer *peer, struct call *call)
{
	struct session_open request;
	struct err err;

	if (!CALL_READ(call, session_open, &request))
		return;
	if (peer->hands->stopping) {
		call_refuse(call, ERR_UNAVAILABLE, "waldo is stopping; try again");
		return;
	}

	const struct session *session = session_open(peer, &request, &err);

	if (!session) {
		call_fail(call, &err);
		return;
	}

	struct session_info info = session_describe(session);

	call_reply(call, MSG_OF(session_info, &info));
}

/* Whether a later name=value undoes `flag`. Those of a list add up. */
static bool is_superseded(const char *flag, struct strs later, struct arena *arena)
{
	size_t n = strcspn(flag, "=");
	const struct setting *setting = setting_find(arena_copy(arena, flag, n), &(struct err){0});

	FOR_EACH (each, later)
		if (setting && setting->type != SETTING_LIST && strncmp(*each, flag, n + 1) == 0)
			return true;
	return false;
}

void on_session_set(struct peer *peer, struct call *call)
{
	struct session_set request;
	struct session_open changed;
	struct session *session;
	struct err err;

	if (!CALL_READ(call, session_set, &request) || !(session = session_of(peer, call, request.session, NULL)))
		return;
	MSG_COPY(session_open, &changed, &session->setup->request, &call->arena);

	/* The session stands on its flags already. Resolved again, they would follow links made since. */
	changed.grants = (struct needs){.secrets = changed.grants.secrets};
	changed.settings = (struct strs){0};
	FOR_EACH (setting, session->setup->request.settings)
		if (!is_superseded(*setting, request.settings, &call->arena))
			strs_add(&call->arena, &changed.settings, arena_text(&call->arena, *setting));
	FOR_EACH (setting, request.settings)
		strs_add(&call->arena, &changed.settings, *setting);
	if (session->turn)
		call_refuse(call, ERR_BUSY, "settings cannot change during a turn");
	else if (!session_configure(session, &changed, &err))
		call_fail(call, &err);
	else
		call_reply(call, MSG(ok));
}

void on_session_close(struct peer *peer, struct call *call)
{
	struct session_close request;
	struct session *session;

	if (!CALL_READ(call, session_close, &request) || !(session = session_of(peer, call, request.session, NULL)))
		return;
	session_unhold(session, peer);
	call_reply(call, MSG(ok));
}

static bool list_sessions(struct hands *hands, const struct sessions *request, struct arena *arena,
                          struct session_info_list *list, struct err *err)
{
	int64_t limit = request->limit < 1                ? LISTED_BY_DEFAULT
	                : request->limit < LISTED_AT_MOST ? request->limit
	                                                  : LISTED_AT_MOST;
	const char *workspace = NULL;

	if (request->workspace && !(workspace = path_resolve(NULL, request->workspace, arena, err)))
		return false;
	if (!store_list_sessions(hands, workspace, limit, arena, list, err))
		return false;
	FOR_EACH (info, *list) {
		const struct session *live = session_live(hands, info->id);

		if (live)
			*info = session_describe(live);
	}
	return true;
}

void on_sessions(struct peer *peer, struct call *call)
{
	struct session_listing listing = {0};
	struct sessions request;
	struct err err;

	if (!CALL_READ(call, sessions, &request))
		return;
	if (list_sessions(peer->hands, &request, &call->arena, &listing.sessions, &err))
		call_reply(call, MSG_OF(session_listing, &listing));
	else
		call_fail(call, &err);
}

/* Completes the start of an ID, or fails the call. */
static bool complete_id(struct hands *hands, struct call *call, const char **id, struct session_record *record)
{
	struct err err;

	if (!store_find_session(hands, *id, NULL, &call->arena, record, &err)) {
		call_fail(call, &err);
		return false;
	}
	*id = record->info.id;
	return true;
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

void on_session_export(struct peer *peer, struct call *call)
{
	struct session_export *request = arena_alloc(&call->arena, sizeof(*request));
	struct session_record record;

	if (!CALL_READ(call, session_export, request) || !complete_id(peer->hands, call, &request->session, &record))
		return;
	request->has_messages = record.messages > 0;
	brain_ask(peer->hands->brain, MSG_OF(session_export, request),
	          (struct expect){.done = on_transcript, .arg = call, .deadline_ms = BRAIN_MS});
}

void on_session_delete(struct peer *peer, struct call *call)
{
	struct session_record record;
	struct session_delete request;

	if (!CALL_READ(call, session_delete, &request) || !complete_id(peer->hands, call, &request.session, &record))
		return;

	struct session *live = session_live(peer->hands, request.session);

	if (live && (live->holds || live->turn)) {
		call_refuse(call, ERR_BUSY, "session %s is in use; stop its task or close its terminal first",
		            request.session);
		return;
	}
	if (live)
		live->transient = true; /* it is on its way out, and must not save itself again */
	upkeep_delete_session(peer->hands, request.session, call);
}
