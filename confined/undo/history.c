/* The request history. */
#include <inttypes.h>

#include "confined/undo/worker.h"

#define MAX_FILES 10000

static void list_files(struct journal *journal, struct step_info *step, struct strs paths, int64_t max,
                       struct arena *arena, struct history_step *entry)
{
	OWNED(span) struct span span = {0};

	span_load(&span, journal->store, NULL, (struct step_set){&step, 1});
	if (span.damaged.n)
		entry->info.damage = arena_text(arena, span.damaged.at->text);
	effects_sort(span.effects);
	entry->more_files =
	        effects_list(span.effects, paths, (size_t)(max < MAX_FILES ? max : MAX_FILES), arena, &entry->files);
	if (!step->ended)
		effects_count(span.effects, &entry->info);
}

static bool is_worth_listing(const struct step_info *step)
{
	return step_changed_files(step) || step->kind != STEP_COMMAND || step->beyond_undo || step->lossy;
}

struct listing {
	struct journal *journal;
	const struct history *request;
	const struct member *only; /* all of one journal, under its own numbers; else the scope's steps */
};

static int64_t number_shown(const struct listing *listing, int64_t step)
{
	return listing->only && timeline_member(listing->journal, step) == listing->only
	               ? step - listing->only->origin.base
	               : step;
}

static bool belongs(const struct listing *listing, struct step_info *step)
{
	const struct history *request = listing->request;

	if ((listing->only && timeline_member(listing->journal, step->step) != listing->only) ||
	    (request->step && number_shown(listing, step->step) != request->step))
		return false;
	if (request->path)
		return step_may_touch(step, STRS(request->path));
	return listing->only || request->step || step_bearing(listing->journal, step) != BEARS_NOT;
}

/* Newest first, so that a short listing reads only the logs that it shows. */
static struct history_step_list gather(const struct listing *listing, int64_t *count)
{
	struct journal *journal = listing->journal;
	const struct history *request = listing->request;
	struct strs paths = request->path ? STRS(request->path) : (struct strs){0};
	struct history_step_list entries = {0};

	for (size_t i = journal->order.n; i--;) {
		struct step_info *step = journal->order.at[i];

		if (!belongs(listing, step))
			continue;
		*count += is_worth_listing(step) || !step->ended;
		if (request->limit > 0 && (int64_t)entries.n >= request->limit)
			continue;

		struct history_step entry = {*step, .workspace = timeline_member(journal, step->step)->place->path};

		if (request->max_files > 0 || request->path || !step->ended)
			list_files(journal, step, paths, request->max_files, &journal->arena, &entry);
		if (request->path ? entry.files.n || entry.more_files || entry.info.damage
		                  : request->step || is_worth_listing(&entry.info))
			*LIST_PUSH(&journal->arena, entries) = entry;
	}
	return entries;
}

static bool send_listing(struct worker *worker, const struct listing *listing, struct journal_info info,
                         struct err *err)
{
	const struct history *request = listing->request;
	struct history_step_list entries = gather(listing, &info.steps);

	if (request->step && !request->all && !entries.n)
		return err_set(err, ERR_NOT_FOUND, "there is no step %" PRId64 "; `waldo history` lists them",
		               request->step);
	if (request->all && !entries.n && !info.snapshots.n)
		return true;
	info.max_bytes = worker->limits.max_bytes;
	for (bool heard = worker_emit(worker, MSG_OF(journal_info, &info)); heard && entries.n;) {
		struct history_step *entry = &entries.at[--entries.n];

		entry->info.step = number_shown(listing, entry->info.step);
		FOR_EACH (ref, entry->info.reverts)
			ref->step = number_shown(listing, ref->step);
		heard = worker_emit(worker, MSG_OF(history_step, entry));
	}
	return true;
}

static bool send_all(struct worker *worker, const struct history *request, struct err *err)
{
	OWNED(journal) struct journal journal = {.atlas = &worker->atlas, .confined = true};
	struct place_refs places = {0};
	struct strs folders;

	if (!worker_confine_all(worker, &folders, err))
		return false;
	FOR_EACH (place, worker->atlas.places)
		if (place_has_journal(&worker->atlas, place))
			*LIST_PUSH(&journal.arena, places) = place;
	if (!timeline_open(&journal, places, worker->limits, err))
		return false;
	timeline_merge(&journal, NULL);
	timeline_unlock(&journal);
	FOR_EACH (member, journal.members) {
		struct journal_info info = {member->place->path, .bytes = store_bytes(member->journal.store)};

		journal.store = member->journal.store;
		if (!snapshots_load(journal.store, &journal.arena, &info.snapshots, err) ||
		    !send_listing(worker, &(struct listing){&journal, request, member}, info, err))
			return false;
	}
	return true;
}

/* A place with no journal has an empty history. */
static bool send_one(struct worker *worker, const struct history *request, struct err *err)
{
	OWNED(journal) struct journal journal = {.atlas = &worker->atlas};
	struct step_choice choice = {.steps = {&(struct step_ref){request->step}, request->step != 0},
	                             .paths = request->path ? STRS(request->path) : (struct strs){0}};

	if (!journal_find(&journal, request->folder, &choice, worker->limits, err))
		return err->code == ERR_NOT_FOUND;

	struct journal_info info = {journal.scope, .bytes = store_bytes(journal.store)};

	if (!journal_confine(&journal, (struct strs){0}, false, err) ||
	    !scope_snapshots(&journal, &info.snapshots, err))
		return false;
	timeline_unlock(&journal);
	return send_listing(worker, &(struct listing){&journal, request}, info, err);
}

bool serve_history(struct worker *worker, struct err *err)
{
	struct history request;

	if (!WORKER_READ(worker, history, &request, err) || !(request.all ? send_all : send_one)(worker, &request, err))
		return false;
	call_reply(worker->call, MSG(ok));
	return true;
}
