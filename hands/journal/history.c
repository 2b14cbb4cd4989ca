/* The request history. */
#include <inttypes.h>

#include "hands/journal/effects.h"
#include "hands/journal/worker.h"

#define MAX_FILES 10000

static void list_files(struct journal *journal, struct step_info *step, struct strs paths, int64_t max,
                       struct arena *arena, struct history_step *entry)
{
	OWNED(span) struct span span = {0};

	span_load(&span, journal->store, NULL, (struct step_set){&step, 1});
	if (span.damaged.n)
		entry->info.damage = arena_text(arena, span.damaged.at->text);

	struct effects effects = effects_of(&span.tree, &span.arena);

	effects_sort(effects);
	entry->more_files =
	        effects_list(effects, paths, (size_t)(max < MAX_FILES ? max : MAX_FILES), arena, &entry->files);
	if (!step->ended)
		effects_count(effects, &entry->info);
}

static bool is_worth_listing(const struct step_info *step)
{
	return step_changed_files(step) || step->kind != STEP_COMMAND || step->beyond_undo || step->lossy;
}

/* Newest first, so that a short listing reads only the logs that it shows. */
static struct history_step_list gather(struct journal *journal, const struct history *request)
{
	struct strs paths = request->path ? STRS(request->path) : (struct strs){0};
	struct history_step_list entries = {0};

	for (size_t i = journal->catalog.steps.n;
	     i-- && (request->limit <= 0 || (int64_t)entries.n < request->limit);) {
		struct step_info *step = &journal->catalog.steps.at[i];
		struct history_step entry = {.info = *step};

		if (request->step && step->step != request->step)
			continue;
		if (request->max_files > 0 || request->path || !step->ended)
			list_files(journal, step, paths, request->max_files, &journal->arena, &entry);
		if (request->path ? entry.files.n || entry.more_files || entry.info.damage
		                  : request->step || is_worth_listing(&entry.info))
			*LIST_PUSH(&journal->arena, entries) = entry;
	}
	return entries;
}

static bool send_journal(struct worker *worker, struct journal *journal, const struct history *request, struct err *err)
{
	struct journal_info info = {.workspace = journal->store->workspace,
	                            .bytes = store_bytes(journal->store),
	                            .max_bytes = worker->limits.max_bytes};

	if (!snapshots_load(journal->store, &journal->arena, &info.snapshots, err))
		return false;
	store_unlock(journal->store);
	FOR_EACH (step, journal->catalog.steps)
		info.steps += is_worth_listing(step) || !step->ended;

	struct history_step_list entries = gather(journal, request);

	if (request->step && !request->all && !entries.n)
		return err_set(err, ERR_NOT_FOUND, "there is no step %" PRId64 "; `waldo history` lists them",
		               request->step);
	if (request->all && !entries.n && !info.snapshots.n)
		return true;
	for (bool heard = worker_emit(worker, MSG_OF(journal_info, &info)); heard && entries.n;)
		heard = worker_emit(worker, MSG_OF(history_step, &entries.at[--entries.n]));
	return true;
}

static bool send_all(struct worker *worker, const struct history *request, struct err *err)
{
	struct strs folders;

	if (!worker_confine_all(worker, &folders, err))
		return false;
	FOR_EACH (folder, folders) {
		OWNED(journal) struct journal journal = {.confined = true};

		if (!journal_open(&journal, *folder, worker->limits, err) ||
		    !send_journal(worker, &journal, request, err))
			return false;
	}
	return true;
}

/* A place with no journal has an empty history. */
static bool send_one(struct worker *worker, const struct history *request, struct err *err)
{
	OWNED(journal) struct journal journal = {.journals = worker->journals};
	struct step_choice choice = {.paths = request->path ? STRS(request->path) : (struct strs){0}};

	if (!journal_find(&journal, request->folder, &choice, worker->limits, err))
		return err->code == ERR_NOT_FOUND;
	return worker_confine(worker, (struct strs){0}, (struct strs){0}, err) &&
	       send_journal(worker, &journal, request, err);
}

bool serve_history(struct worker *worker, struct err *err)
{
	struct history request;

	if (!WORKER_READ(worker, history, &request, err) || !(request.all ? send_all : send_one)(worker, &request, err))
		return false;
	call_reply(worker->call, MSG(ok));
	return true;
}
