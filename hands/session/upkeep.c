#include "hands/session/upkeep.h"

#include "common/os/file.h"
#include "common/os/log.h"
#include "hands/helpers/brain.h"
#include "hands/helpers/journal.h"
#include "hands/session/session.h"

#define DELAY_MS 200
#define PRUNE_DELAY_MS 3000
#define SPRING_CLEAN_MS (60 * 60 * 1000LL)
#define SCRATCH_KEPT_MS (3 * 24 * 60 * 60 * 1000LL)
#define LOG_MAX_BYTES MIB

/* The part that blocks, for another thread. */
struct chores {
	struct upkeep *upkeep;
	struct arena arena;
	struct strs rubbish;
	const char *store_log;
};

struct upkeep {
	struct hands *hands;
	struct timer *timer, *pruner;
	struct chores *due, *running;
	int64_t cleaned_ms;
};

struct deletion {
	struct hands *hands;
	struct call *call;
	struct session_delete request;
	char id[SESSION_ID_LENGTH + 1];
};

const char *upkeep_scratch(const struct hands *hands, const char *id, struct arena *arena)
{
	return arena_format(arena, "%s/sessions/%s", hands->paths.cache, id);
}

static struct chores *due_chores(struct upkeep *upkeep)
{
	if (!upkeep->due) {
		upkeep->due = xalloc(sizeof(*upkeep->due));
		upkeep->due->upkeep = upkeep;
	}
	if (!timer_pending(upkeep->timer))
		timer_set(upkeep->timer, DELAY_MS);
	return upkeep->due;
}

void upkeep_soon(struct upkeep *upkeep)
{
	due_chores(upkeep);
}

/* Pruning also syncs the new steps. */
void upkeep_journal_changed(struct upkeep *upkeep)
{
	if (!timer_pending(upkeep->pruner))
		timer_set(upkeep->pruner, PRUNE_DELAY_MS);
}

static void prune(void *hands)
{
	journal_prune(hands);
}

void upkeep_session_over(struct upkeep *upkeep, const char *id, bool for_good)
{
	struct chores *chores = due_chores(upkeep);
	struct arena *arena = &chores->arena;

	if (!for_good)
		return;
	strs_add(arena, &chores->rubbish, upkeep_scratch(upkeep->hands, id, arena));
	strs_add(arena, &chores->rubbish, arena_format(arena, "%s/commons/%s", upkeep->hands->paths.state, id));
}

static void on_deleted(void *arg, UNUSED struct frame *response, const struct err *failure)
{
	OWNED(mem) struct deletion *deletion = arg;
	struct hands *hands = deletion->hands;
	struct err err;

	if (!failure && !(hands_note(hands, deletion->id, "session_deleted", NULL, &err) &&
	                  store_delete_session(hands, deletion->id, &err)))
		failure = &err;
	if (!failure)
		upkeep_session_over(hands->upkeep, deletion->id, true);
	if (!failure && !deletion->call)
		hands->upkeep->cleaned_ms = 0; /* they expire in batches, so there may be more */
	if (deletion->call && failure)
		call_fail(deletion->call, failure);
	else if (deletion->call)
		call_reply(deletion->call, MSG(ok));
}

void upkeep_delete_session(struct hands *hands, const char *id, struct call *call)
{
	struct deletion *deletion = xalloc(sizeof(*deletion));

	*deletion = (struct deletion){hands, call, {deletion->id}};
	strncpy(deletion->id, id, SESSION_ID_LENGTH);
	brain_ask(hands->brain, MSG_OF(session_delete, &deletion->request),
	          (struct expect){.done = on_deleted, .arg = deletion, .deadline_ms = BRAIN_ANSWER_MS});
}

static void spring_clean(struct upkeep *upkeep)
{
	OWNED(arena) struct arena arena = {0};
	struct hands *hands = upkeep->hands;
	struct strs scratches = {0}, expired = hands->store ? store_expired_sessions(hands, &arena) : scratches;

	upkeep->cleaned_ms = clock_ms();
	FOR_EACH (id, expired)
		if (!session_live(hands, *id))
			upkeep_delete_session(hands, *id, NULL);
	folder_list(upkeep_scratch(hands, "", &arena), &arena, &scratches, IGNORED);
	FOR_EACH (id, scratches) {
		const char *tmp = arena_format(&arena, "%s/tmp", upkeep_scratch(hands, *id, &arena));

		if (!session_live(hands, *id) && clock_unix_ms() - file_info(tmp).modified_ms > SCRATCH_KEPT_MS)
			upkeep_session_over(upkeep, *id, true);
	}
	upkeep_journal_changed(upkeep);
}

/* Every service appends to the one open log, so it is copied aside and cut rather than moved. */
static void bound_log(const struct paths *paths, struct arena *arena)
{
	OWNED(handle) os_handle log = NO_HANDLE;
	OWNED(buf) struct buf old = {0};

	if (file_info(paths->log).size < LOG_MAX_BYTES || !file_open(paths->log, FILE_UPDATE, &log, IGNORED))
		return;
	if (file_read(paths->log, 4 * LOG_MAX_BYTES, &old, IGNORED))
		file_replace_unsynced(arena_format(arena, "%s.old", paths->log), buf_bytes(&old), IGNORED);
	file_truncate(log, 0, IGNORED);
}

static void do_chores(void *arg)
{
	struct chores *chores = arg;
	const struct hands *hands = chores->upkeep->hands;
	OWNED(handle) os_handle log = NO_HANDLE;
	struct err err;

	audit_sync(hands->audit);
	if (chores->store_log && file_open(chores->store_log, FILE_UPDATE, &log, &err))
		file_sync(log, &err);
	FOR_EACH (path, chores->rubbish)
		if (!file_remove(*path, &err))
			log_line("hands", "%s", err.text);
	bound_log(&hands->paths, &chores->arena);
}

static void on_chores_done(void *arg)
{
	OWNED(mem) struct chores *chores = arg;
	struct upkeep *upkeep = chores->upkeep;

	arena_release(&chores->arena);
	upkeep->running = NULL;
	if (upkeep->due)
		upkeep_soon(upkeep);
}

static void run(void *arg)
{
	struct upkeep *upkeep = arg;
	struct hands *hands = upkeep->hands;

	if (upkeep->running || !upkeep->due)
		return;
	if (!hands->stopping && (!upkeep->cleaned_ms || clock_ms() - upkeep->cleaned_ms > SPRING_CLEAN_MS))
		spring_clean(upkeep);
	upkeep->running = upkeep->due;
	upkeep->due = NULL;
	timer_stop(upkeep->timer);
	if (hands->store) {
		upkeep->running->store_log = store_log_path(hands, &upkeep->running->arena);
		if (!hands->stopping && store_trim_events(hands))
			upkeep_soon(upkeep);
	}
	loop_offload(hands->loop, do_chores, on_chores_done, upkeep->running);
}

struct upkeep *upkeep_new(struct hands *hands)
{
	struct upkeep *upkeep = xalloc(sizeof(*upkeep));

	*upkeep = (struct upkeep){hands, timer_new(hands->loop, run, upkeep), timer_new(hands->loop, prune, hands)};
	return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
	timer_stop(upkeep->pruner);
	while (upkeep->due || upkeep->running) {
		run(upkeep);
		loop_once(upkeep->hands->loop);
	}
	timer_free(upkeep->pruner);
	timer_free(upkeep->timer);
	free(upkeep);
}
