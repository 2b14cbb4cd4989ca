#include "hands/session/session.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/log.h"
#include "common/text.h"
#include "hands/brain.h"
#include "hands/command/command.h"
#include "hands/places/places.h"
#include "hands/session/events.h"
#include "hands/session/grants.h"
#include "hands/session/turn.h"
#include "hands/session/upkeep.h"

#define MINUTE_MS 60000
#define SAVE_AGAIN_MS 2000

struct session *session_live(const struct hands *hands, const char *id)
{
	EACH_LINKED (session, hands->sessions)
		if (str_eq(session->record.info.id, id))
			return session;
	return NULL;
}

static struct hold *hold_of(const struct session *session, const struct peer *peer)
{
	EACH_LINKED (hold, session->holds)
		if (hold->peer == peer)
			return hold;
	return NULL;
}

struct session *session_of(struct peer *peer, struct call *call, const char *id, const char *token)
{
	bool brain = peer->role == PEER_BRAIN;

	EACH_LINKED (session, peer->hands->sessions)
		if (brain ? session->turn && token_matches(session->turn->token, token)
		          : str_eq(session->record.info.id, id) && hold_of(session, peer))
			return session;
	call_refuse(call, ERR_DENIED,
	            brain ? "no open turn has this token" : "this connection has not opened that session");
	return NULL;
}

static void session_free(struct session *session)
{
	struct hands *hands = session->hands;
	const struct peer *brain = brain_peer(hands->brain);

	UNLINK(hands->sessions, session);
	if (session->record.info.turns)
		session_save(session);
	if (brain && session->record.info.turns)
		conn_notify(brain->conn, MSG(session_idle, session->record.info.id));
	upkeep_session_over(hands->upkeep, session->record.info.id, session->transient || !session->record.info.turns);
	EACH_LINKED (hold, session->holds)
		free(hold);
	timer_free(session->sweeper);
	setup_free(session->setup);
	mask_free(session->mask);
	arena_release(&session->arena);
	free(session);
	hands_settle(hands);
}

static bool save_if_behind(struct session *session, struct err *err)
{
	session->unsaved =
	        session->unsaved && !session->transient && !store_save_session(session->hands, &session->record, err);
	return !session->unsaved;
}

/* One that a full disk kept from being saved stays until it is. */
static void sweep(void *arg)
{
	struct session *session = arg;

	turn_settle(session);

	bool wanted = (session->holds && !session->hands->stopping) || session->turn;

	commands_sweep(session, wanted);
	if (wanted || session->commands)
		return;
	if (session->hands->stopping || save_if_behind(session, &(struct err){0}))
		session_free(session);
	else
		timer_set(session->sweeper, SAVE_AGAIN_MS);
}

void session_sweep(struct session *session)
{
	timer_set(session->sweeper, 0);
}

void session_unhold(struct session *session, struct peer *peer)
{
	struct hold *hold = hold_of(session, peer);

	if (!hold)
		return;
	UNLINK(session->holds, hold);
	free(hold);
	if (session->turn && session->turn->owner == peer)
		turn_stop(session);
	session_sweep(session);
}

void session_mask_variables(struct session *session, struct strs env)
{
	OWNED(arena) struct arena arena = {0};
	struct strs values = policy_secret_values(session->setup->policy, env, &arena);

	FOR_EACH (value, values)
		mask_add(session->mask, *value);
}

static void mask_vault(struct session *session)
{
	FOR_EACH (secret, session->setup->secrets)
		mask_add(session->mask, secret->value);
}

void session_learn_secrets(struct session *session)
{
	if (setup_follow_vault(session->hands, session->setup))
		mask_vault(session);
	mask_add_dotenv(session->mask, session->record.info.workspace);
}

bool session_configure(struct session *session, const struct session_open *request, struct err *err)
{
	struct session_info *info = &session->record.info;
	struct setup *setup =
	        setup_new(session->hands, request, info->workspace, session->record.name, session->scratch, err);

	if (!setup || !grants_stand(session, setup, err)) {
		setup_free(setup);
		return false;
	}
	setup_free(session->setup);
	session->setup = setup;
	info->tier = setup->tier;
	info->isolated = setup->isolated;
	info->read_only |= request->read_only;
	session_mask_variables(session, setup->request.env);
	mask_vault(session);
	mask_add_dotenv(session->mask, info->workspace);
	return true;
}

static bool new_record(struct hands *hands, const struct session_open *request, struct arena *arena,
                       struct session_record *record, struct err *err)
{
	char *id = arena_alloc(arena, SESSION_ID_LENGTH + 1);

	random_hex(id, SESSION_ID_LENGTH + 1);
	record->info = (struct session_info){.id = id, .created = clock_unix_ms(), .updated = clock_unix_ms()};
	if (!request->workspace || !path_is_absolute(request->workspace))
		return err_set(err, ERR_INVALID, "a session needs the absolute path of its workspace");
	if (!(record->info.workspace = path_resolve(NULL, request->workspace, arena, err)))
		return false;
	record->name = places_claim(hands, record->info.workspace);
	return true;
}

static bool find_record(struct hands *hands, const struct session_open *request, struct arena *arena,
                        struct session_record *record, struct err *err)
{
	const struct session *live = session_live(hands, request->resume);

	if (live) {
		record->info.id = live->record.info.id;
		return true;
	}
	EACH_LINKED (session, hands->sessions)
		if (request->latest && !save_if_behind(session, err))
			return err_context(err, "the latest session is not stored yet");
	if (request->resume)
		return store_find_session(hands, request->resume, NULL, arena, record, err);
	return new_record(hands, request, arena, record, err) &&
	       (!request->latest || store_find_session(hands, NULL, record->info.workspace, arena, record, err));
}

/* A stored workspace that has since become a link would lead the session somewhere else. */
static bool check_workspace(const struct session *session, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *workspace = session->record.info.workspace;

	return (file_info(workspace).kind == FILE_FOLDER &&
	        str_eq(path_resolve(NULL, workspace, &arena, err), workspace)) ||
	       err_set(err, ERR_NOT_FOUND, "the workspace %s is not a folder, or has moved%s", workspace,
	               session->record.info.turns ? "; if so, run `waldo adopt` with this path where it is now" : "");
}

/* What it stands on is classified again, from the paths as they are now. */
static bool follow_workspace(struct session *session, const struct session_open *request, struct err *err)
{
	struct session_record *record = &session->record;
	const char *before = record->info.workspace;

	places_follow(session->hands, places_path(session->hands, record->name));
	store_locate_session(session->hands, record, session->located, &session->arena);
	session->located = clock_unix_ms();
	if (!str_eq(before, record->info.workspace))
		session->standing = (struct cap_list){0};
	if (check_workspace(session, err) && session_configure(session, request, err))
		return true;
	record->info.workspace = before;
	return false;
}

bool session_follow_workspace(struct session *session, struct err *err)
{
	const char *before = session->record.info.workspace;
	struct session_open request = session->setup->request;

	places_follow(session->hands, before);
	request.grants = (struct needs){.secrets = request.grants.secrets};
	return str_eq(before, places_path(session->hands, session->record.name))
	               ? check_workspace(session, err)
	               : follow_workspace(session, &request, err);
}

bool session_check_place(const struct session *session, struct err *err)
{
	const struct session_record *record = &session->record;

	return !places_displaced(session->hands, record->name, record->info.workspace) ||
	       err_set(err, ERR_CONFLICT,
	               "the workspace has moved to %s, and %s is now another folder; the next turn goes on in the first",
	               places_path(session->hands, record->name), record->info.workspace);
}

static bool prepare(struct session *session, const struct session_open *request, struct err *err)
{
	struct arena *arena = &session->arena;

	return check_workspace(session, err) &&
	       (session->transient || store_db(session->hands, err) || err->code == ERR_LIMIT) &&
	       folder_make(session->scratch, err) &&
	       folder_make(arena_format(arena, "%s/tmp", session->scratch), err) &&
	       (session->transient || folder_make(arena_format(arena, "%s/out", session->scratch), err)) &&
	       session_configure(session, request, err);
}

/* Takes over the arena. */
static struct session *revive(struct hands *hands, const struct session_open *request,
                              const struct session_record *record, struct arena *arena, struct err *err)
{
	struct session *session = xalloc(sizeof(*session));

	*session = (struct session){
	        .hands = hands,
	        .record = *record,
	        .scratch = upkeep_scratch(hands, record->info.id, arena),
	        .transient = request->transient && !record->info.turns,
	        .located = clock_unix_ms(),
	        .mask = mask_new(),
	        .last_command = record->info.last_seq, /* beyond any that an earlier life used */
	        .sweeper = timer_new(hands->loop, sweep, session),
	};
	session->arena = *arena;
	*arena = (struct arena){0};
	LINK(hands->sessions, session);
	if (prepare(session, request, err))
		return session;
	session_free(session);
	return NULL;
}

/* A client that joins a turn changes nothing, so it must not be left to believe that it narrowed it. */
static bool check_joining(const struct session *session, const struct session_open *request, struct err *err)
{
	return !request->read_only || session->record.info.read_only ||
	       err_set(err, ERR_BUSY, "this session is in a turn, and cannot be made read-only until that ends");
}

struct session *session_open(struct peer *peer, const struct session_open *request, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct session_record record = {0};

	if (!find_record(peer->hands, request, &arena, &record, err))
		return NULL;

	struct session *session = session_live(peer->hands, record.info.id);

	if (!session)
		session = revive(peer->hands, request, &record, &arena, err);
	else if (!(session->turn ? check_joining(session, request, err) : follow_workspace(session, request, err)))
		return NULL;
	if (session && !hold_of(session, peer)) {
		struct hold *hold = xalloc(sizeof(*hold));

		*hold = (struct hold){peer, request->can_ask};
		LINK(session->holds, hold);
	}
	return session;
}

struct session_info session_describe(const struct session *session)
{
	struct session_info info = session->record.info;

	info.waiting = session->turn_question != NULL;
	EACH_LINKED (command, session->commands)
		info.waiting |= command->asking != NULL;
	return info;
}

/* A full disk must not stop the session that would clean it. */
void session_save(struct session *session)
{
	struct err err;

	session->unsaved = true;
	if (save_if_behind(session, &err))
		return;
	log_line("hands", "cannot save a session: %s", err.text);
	if (session->turn)
		events_warn_unstored(session, &err);
}

bool session_can_ask(const struct session *session)
{
	EACH_LINKED (hold, session->holds)
		if (hold->can_ask)
			return true;
	return (session->turn && !session->turn->owner) || events_can_ask(session);
}

bool session_read_only(const struct session *session)
{
	return session->record.info.read_only || (session->turn && session->turn->kind == TURN_PLAN);
}

void session_taint(struct session *session, const char *source)
{
	if (session->record.outside || !source)
		return;
	session->record.outside = arena_text(&session->arena, source);
	session_save(session);
}

const char *session_masked(const struct session *session, struct bytes text, struct arena *arena)
{
	OWNED(buf) struct buf masked = {0}, valid = {0};

	if (!text.at)
		return NULL;
	mask_apply(session->mask, text, &masked);
	text_repair(&valid, buf_bytes(&masked));
	return arena_copy(arena, valid.at, valid.n);
}

const char *session_resolve(const struct session *session, const char *path, struct arena *arena, struct err *err)
{
	path = path_expand_home(session->hands->paths.home, path ? path : ".", arena);
	return path_resolve(session->record.info.workspace, path, arena, err);
}

bool rate_allows(struct rate *rate, int64_t per_minute)
{
	if (!rate->count || clock_ms() - rate->since_ms >= MINUTE_MS)
		*rate = (struct rate){clock_ms()};
	return ++rate->count <= per_minute || !per_minute;
}

bool session_count_command(struct session *session, struct err *err)
{
	int64_t per_minute = session->setup->settings.commands_per_minute;

	return rate_allows(&session->command_rate, per_minute) ||
	       err_set(err, ERR_LIMIT,
	               "more than %" PRId64 " commands in a minute (commands_per_minute); wait a little", per_minute);
}
