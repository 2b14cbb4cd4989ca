#include "hands/journal/choose.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "hands/journal/effects.h"
#include "hands/journal/mend.h"
#include "hands/journal/scan.h"
#include "hands/policy/lists.h"

#define MAX_NOTES 8

bool journal_open(struct journal *journal, const char *folder, struct journal_limits limits, struct err *err)
{
	journal->store = store_open(folder, NULL, limits, err);
	if (!journal->store || !store_lock(journal->store, err))
		return false;
	if (!journal->confined)
		scan_catch_up(journal->store, journal->cuts_scans ? CATCH_UP_ALL : CATCH_UP_DEAD);
	if (!catalog_load(journal->store, &journal->arena, &journal->catalog, err))
		return false;
	mend_catalog(journal->store, &journal->catalog, &journal->arena);
	return true;
}

void journal_release(struct journal *journal)
{
	store_release(&journal->store);
	arena_release(&journal->arena);
}

struct strs journals_list(const char *journals, struct arena *arena)
{
	struct strs names = {0}, folders = {0};
	struct err ignored;

	folder_list(journals, arena, &names, &ignored);
	FOR_EACH (name, names)
		if (store_exists(path_join(journals, *name, arena)))
			strs_add(arena, &folders, path_join(journals, *name, arena));
	return folders;
}

const char *journal_above(const char *journals, const char *place, struct arena *arena)
{
	for (; place; place = path_parent(place, arena))
		if (store_exists(store_folder(journals, place, arena)))
			return store_folder(journals, place, arena);
	return NULL;
}

static bool in_session(const struct step_info *step, const char *start)
{
	return !start || (step->session && str_starts(step->session, start));
}

/* When a step of the journal last ran in that session, or with a grant at that place; else 0. */
static int64_t last_use(const char *folder, const char *place, const char *session)
{
	OWNED(store) struct store *store = NULL;
	OWNED(arena) struct arena arena = {0};
	struct catalog catalog;
	struct err ignored;
	int64_t last = 0;

	if (!(store = store_open(folder, NULL, (struct journal_limits){0}, &ignored)) ||
	    !catalog_load(store, &arena, &catalog, &ignored))
		return 0;
	FOR_EACH (step, catalog.steps)
		if (session ? in_session(step, session) : path_within_any(place, step->roots) != NULL)
			last = step->started;
	return last;
}

static const char *last_used(struct journal *journal, const char *place, const char *session)
{
	struct strs folders = journals_list(journal->journals, &journal->arena);
	const char *found = NULL;
	int64_t latest = 0;

	FOR_EACH (folder, folders) {
		int64_t used = last_use(*folder, place, session);

		if (used > latest) {
			latest = used;
			found = *folder;
		}
	}
	return found;
}

bool journal_find(struct journal *journal, const char *folder, const struct step_choice *choice,
                  struct journal_limits limits, struct err *err)
{
	FOR_EACH (path, choice->paths)
		if (!path_is_absolute(*path))
			return err_set(err, ERR_INVALID, "%s is not an absolute path", *path);
	if (!path_is_absolute(folder))
		return err_set(err, ERR_INVALID, "%s is not an absolute path", folder);

	const char *place = choice->paths.n ? choice->paths.at[0] : folder;
	const char *here = journal_above(journal->journals, folder, &journal->arena), *found = NULL;

	if (choice->session_id && !(found = last_used(journal, NULL, choice->session_id)))
		return err_set(err, ERR_NOT_FOUND, "no session %s has changed any files", choice->session_id);
	if (!found && here && (place == folder || last_use(here, place, NULL)))
		found = here;
	found = found ? found : journal_above(journal->journals, place, &journal->arena);
	found = found ? found : last_used(journal, place, NULL);
	if (!found)
		return err_set(err, ERR_NOT_FOUND,
		               "no changes are recorded for %s; `waldo history --all` lists the workspaces, and "
		               "--workspace names one",
		               place);
	return journal_open(journal, found, limits, err);
}

struct chooser {
	struct journal *journal;
	const struct step_choice *choice;
	bool to_undo;
	struct chosen *chosen;
};

static void take(struct chooser *chooser, struct step_info *step)
{
	*LIST_PUSH(&chooser->journal->arena, chooser->chosen->steps) = step;
}

static void note(struct chooser *chooser, const struct step_info *step, const char *text)
{
	struct arena *arena = &chooser->journal->arena;

	if (chooser->chosen->notes.n < MAX_NOTES)
		strs_add(arena, &chooser->chosen->notes, arena_format(arena, "step %" PRId64 " %s", step->step, text));
}

static bool is_usable(struct chooser *chooser, const struct step_info *step)
{
	if (!step->ended && chooser->to_undo)
		note(chooser, step, "is still running, so it stays; end its job to undo it");
	return step->ended || !chooser->to_undo;
}

static bool reverts(const struct step_info *undo, const struct step_info *step)
{
	FOR_EACH (ref, undo->reverts)
		if (ref->step == step->step)
			return true;
	return false;
}

struct strs paths_undone(struct journal *journal, const struct step_info *step)
{
	const struct step_info_list *steps = &journal->catalog.steps;
	struct strs paths = {0};

	for (const struct step_info *later = step; later < steps->at + steps->n; later++)
		if (later->only.n && !later->undone && !later->failed && !later->skipped && reverts(later, step))
			FOR_EACH (path, later->only)
				strs_add(&journal->arena, &paths, *path);
	return paths;
}

static bool concerns_paths(struct chooser *chooser, struct step_info *step)
{
	OWNED(span) struct span span = {0};

	span_load(&span, chooser->journal->store, NULL, (struct step_set){&step, 1});
	if (span.damaged.n)
		return true; /* for all that can be told */

	struct effects effects = effects_of(&span.tree, &span.arena);
	struct strs done = {0};
	bool carried = false;

	FOR_EACH (effect, effects) {
		carried |= !effect_within(effect, chooser->choice->paths) &&
		           effect_carries(effect, chooser->choice->paths);
		if (!effect_within(effect, chooser->choice->paths))
			continue;
		done = done.at ? done : paths_undone(chooser->journal, step);
		if (!done.n || !effect_within(effect, done))
			return true;
	}
	if (carried)
		note(chooser, step, "moved a folder above that path; name the folder or the step for that");
	return false;
}

static bool stands(const struct chooser *chooser, const struct step_info *step)
{
	return step->kind == STEP_COMMAND && !step->undone && in_session(step, chooser->choice->session_id);
}

static int latest_change_first(const void *a, const void *b)
{
	const struct step_info *first = *(struct step_info *const *)a, *second = *(struct step_info *const *)b;

	if (first->last_seq != second->last_seq)
		return first->last_seq > second->last_seq ? -1 : 1;
	return (first->step < second->step) - (first->step > second->step);
}

static struct step_info *find_latest(struct chooser *chooser)
{
	struct step_set order = {0};
	bool by_path = chooser->choice->paths.n > 0, by_group = chooser->choice->turn || chooser->choice->session;

	FOR_EACH (step, chooser->journal->catalog.steps)
		if (stands(chooser, step))
			*LIST_PUSH(&chooser->journal->arena, order) = step;
	if (order.n)
		qsort(order.at, order.n, sizeof(struct step_info *), latest_change_first);
	FOR_EACH (each, order) {
		struct step_info *step = *each;

		if (!is_usable(chooser, step))
			continue;
		if (by_path ? concerns_paths(chooser, step)
		            : step_changed_files(step) && (by_group || !step->rebuildable))
			return step;
		if (!by_path && step->rebuildable && !chooser->chosen->notes.n)
			note(chooser, step, "changed only rebuildable folders, so it stays unless it is named");
		else if (!by_path && !step_changed_files(step) && (step->beyond_undo || step->lossy))
			note(chooser, step, "did nothing that undo can reach");
	}
	return NULL;
}

static bool find_snapshot(const char *folder, const char *name, struct arena *arena, struct snapshot_info *found)
{
	OWNED(store) struct store *store = NULL;
	struct snapshot_info_list snapshots = {0};
	struct err ignored;

	if ((store = store_open(folder, NULL, (struct journal_limits){0}, &ignored)))
		snapshots_load(store, arena, &snapshots, &ignored);
	FOR_EACH (snapshot, snapshots) {
		if (str_eq(snapshot->name, name)) {
			*found = *snapshot;
			return true;
		}
	}
	return false;
}

/* `diff` takes a snapshot's name as an operand, so people give one to `undo` too. */
static void note_snapshot(struct chooser *chooser, const char *name)
{
	struct arena *arena = &chooser->journal->arena;
	struct snapshot_info snapshot;

	if (find_snapshot(chooser->journal->store->folder, name, arena, &snapshot))
		strs_add(arena, &chooser->chosen->notes, "for the snapshot of that name, put --to before it");
}

static bool choose_latest(struct chooser *chooser, struct err *err)
{
	const struct step_choice *choice = chooser->choice;
	struct step_info *latest = find_latest(chooser);

	if (!latest && choice->paths.n)
		note_snapshot(chooser, path_name(choice->paths.at[0]));

	struct strs notes = chooser->chosen->notes;

	if (!latest)
		return err_set(err, ERR_NOT_FOUND, "nothing to %s%s%s%s%s", chooser->to_undo ? "undo" : "show",
		               choice->paths.n ? " at " : "", choice->paths.n ? choice->paths.at[0] : "",
		               notes.n ? "; " : "", notes.n ? notes.at[0] : "");
	if (!choice->turn && !choice->session) {
		take(chooser, latest);
		return true;
	}
	chooser->chosen->notes = (struct strs){0};
	FOR_EACH (step, chooser->journal->catalog.steps)
		if (step == latest || (stands(chooser, step) && str_eq(step->session, latest->session) &&
		                       (choice->session || step->turn == latest->turn) && is_usable(chooser, step)))
			take(chooser, step);
	return true;
}

/* Through redos too: an undo of a redo takes back that redo's commands. */
static bool takes_back(const struct catalog *catalog, const struct step_info *step, int64_t number, const char *session)
{
	if (step->kind == STEP_COMMAND)
		return (!number || step->step == number) && in_session(step, session);
	FOR_EACH (ref, step->reverts) {
		const struct step_info *reverted = catalog_find(catalog, ref->step);

		if (reverted && reverted != step && takes_back(catalog, reverted, number, session))
			return true;
	}
	return !number && !session;
}

static bool choose_named(struct chooser *chooser, struct err *err)
{
	OWNED(table) struct table named = {0};

	FOR_EACH (ref, chooser->choice->steps) {
		struct step_info *step = catalog_find(&chooser->journal->catalog, ref->step);

		if (!step)
			return err_set(err, ERR_NOT_FOUND, "there is no step %" PRId64 "; `waldo history` lists them",
			               ref->step);
		if (!is_usable(chooser, step))
			return err_set(err, ERR_BUSY, "step %" PRId64 " is still running; end its job first",
			               ref->step);
		if (chooser->to_undo && step->kind == STEP_UNDO)
			return err_set(err, ERR_CONFLICT,
			               "step %" PRId64 " is an undo; `waldo redo %" PRId64 "` brings back what it took",
			               ref->step, ref->step);
		if (!takes_back(&chooser->journal->catalog, step, 0, chooser->choice->session_id))
			return err_set(err, ERR_NOT_FOUND, "step %" PRId64 " is of another session", ref->step);
		table_set(&named, ref->step, NULL, step);
	}
	FOR_EACH (step, chooser->journal->catalog.steps)
		if (table_get(&named, step->step, NULL))
			take(chooser, step);
	return true;
}

/* One taken here before this workspace had a journal went to that of a workspace above. */
static bool find_inherited_snapshot(struct journal *journal, const char *name, struct snapshot_info *found)
{
	const char *workspace = journal->store->workspace;

	for (const char *up = workspace; (up = path_parent(up, &journal->arena));)
		if (find_snapshot(store_folder(journal->journals, up, &journal->arena), name, &journal->arena, found) &&
		    path_within(found->folder, workspace))
			return true;
	return false;
}

/* Undos and undone steps count too: all of them together are what has happened since. */
static bool choose_since(struct chooser *chooser, struct err *err)
{
	struct journal *journal = chooser->journal;
	const char *name = chooser->choice->snapshot;
	struct snapshot_info snapshot;
	bool own = find_snapshot(journal->store->folder, name, &journal->arena, &snapshot);

	if (!own && !find_inherited_snapshot(journal, name, &snapshot))
		return err_set(err, ERR_NOT_FOUND, "there is no snapshot %s; `waldo history` lists them", name);
	FOR_EACH (step, journal->catalog.steps) {
		if (!takes_back(&journal->catalog, step, 0, chooser->choice->session_id))
			continue;
		if (own ? step->step > snapshot.step : step->started >= snapshot.time) {
			if (is_usable(chooser, step))
				take(chooser, step);
		} else if (!step->ended || step->ended > snapshot.time) {
			note(chooser, step,
			     "was running when the snapshot was taken; what it wrote to files that it had "
			     "open may count as earlier");
		}
	}
	return true;
}

bool choose_steps(struct journal *journal, const struct step_choice *choice, bool to_undo, struct chosen *chosen,
                  struct err *err)
{
	struct chooser chooser = {journal, choice, to_undo, chosen};

	if ((choice->steps.n > 0) + (choice->snapshot != NULL) + choice->turn + choice->session > 1)
		return err_set(err, ERR_INVALID, "name steps, a turn, a session or a snapshot, but only one of them");
	if (choice->steps.n)
		return choose_named(&chooser, err);
	return choice->snapshot ? choose_since(&chooser, err) : choose_latest(&chooser, err);
}

struct step_info *choose_redo(struct journal *journal, const struct step_choice *choice, struct err *err)
{
	const struct catalog *catalog = &journal->catalog;
	int64_t number = choice->steps.n ? choice->steps.at[0].step : 0;
	const struct step_info *named = catalog_find(catalog, number);

	for (size_t i = catalog->steps.n; i--;) {
		struct step_info *step = &catalog->steps.at[i];

		if (step->kind == STEP_UNDO && !step->undone && (number || !step->final) &&
		    takes_back(catalog, step, step == named ? 0 : number, choice->session_id))
			return step;
	}
	if (!number)
		err_set(err, ERR_NOT_FOUND, "nothing to redo");
	else if (!named)
		err_set(err, ERR_NOT_FOUND, "there is no step %" PRId64 "; `waldo history` lists them", number);
	else
		err_set(err, ERR_CONFLICT, "nothing to redo, since step %" PRId64 " %s", number,
		        named->kind == STEP_REDO                    ? "is a redo itself"
		        : named->kind == STEP_UNDO && named->undone ? "is redone already"
		        : named->kind == STEP_UNDO || named->undone ? "is of another session"
		                                                    : "is not undone");
	return NULL;
}

struct step_info *choose_interrupted(const struct catalog *catalog)
{
	FOR_EACH (step, catalog->steps)
		if (step->kind != STEP_COMMAND && step->interrupted && !step->undone)
			return step;
	return NULL;
}

struct strs steps_roots(struct step_set steps, struct arena *arena)
{
	struct strs roots = {0};

	FOR_EACH (step, steps)
		FOR_EACH (root, (*step)->roots)
			if (!strs_has(roots, *root))
				strs_add(arena, &roots, *root);
	return roots;
}
