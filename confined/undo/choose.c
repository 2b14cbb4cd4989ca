#include "confined/undo/choose.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/lists.h"

#define MAX_NOTES 8

struct chooser {
	struct journal *journal;
	struct step_choice *choice;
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

bool reverts(const struct step_info *undo, const struct step_info *step)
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

	FOR_EACH (later, *steps)
		if (later->only.n && !later->undone && !later->failed && !later->skipped && reverts(later, step))
			strs_add_all(&journal->arena, &paths, later->only);
	return paths;
}

static bool concerns_paths(struct chooser *chooser, struct step_info *step, struct strs paths)
{
	OWNED(span) struct span span = {0};
	struct strs done = {0};
	bool carried = false;

	if (!step_may_touch(step, paths))
		return false;
	span_load(&span, chooser->journal->store, NULL, (struct step_set){&step, 1});
	if (span.damaged.n)
		return true; /* for all that can be told */
	FOR_EACH (effect, span.effects) {
		carried |= !effect_within(effect, paths) && effect_carries(effect, paths);
		if (!effect_within(effect, paths))
			continue;
		done = done.at ? done : paths_undone(chooser->journal, step);
		if (!done.n || !effect_within(effect, done))
			return true;
	}
	if (carried && chooser->choice->paths.n)
		note(chooser, step, "moved a folder above that path; name the folder or the step for that");
	return false;
}

static bool stands(const struct chooser *chooser, const struct step_info *step)
{
	return step->kind == STEP_COMMAND && !step->undone && is_sessions(step, chooser->choice);
}

static int latest_change_first(const void *a, const void *b)
{
	const struct step_info *first = *(struct step_info *const *)a, *second = *(struct step_info *const *)b;

	return order_of(second->last_seq, first->last_seq) ?: order_of(second->step, first->step);
}

/* A path that is named says where, and so does a session. */
static enum bearing bearing_of(struct chooser *chooser, struct step_info *step)
{
	const struct step_choice *choice = chooser->choice;

	if (choice->paths.n)
		return step_may_touch(step, choice->paths) ? BEARS_WHOLLY : BEARS_NOT;
	return choice->session_id ? BEARS_WHOLLY : step_bearing(chooser->journal, step);
}

/* A project that was removed must not stand in the way of the folder above it. */
static bool has_lost_workspace(struct chooser *chooser, const struct step_info *step)
{
	const char *workspace = timeline_member(chooser->journal, step->step)->place->path;
	const char *scope = chooser->journal->scope;

	if (chooser->choice->paths.n || !path_within(workspace, scope) || str_eq(workspace, scope) ||
	    file_info(workspace).kind != FILE_MISSING)
		return false;
	if (!chooser->chosen->notes.n)
		note(chooser, step, "stays unless it is named, since its workspace is no longer there");
	return true;
}

static struct step_info *find_latest(struct chooser *chooser)
{
	struct step_set order = {0};
	struct strs paths = chooser->choice->paths;
	bool by_group = chooser->choice->turn || chooser->choice->session;

	FOR_EACH (step, chooser->journal->catalog.steps)
		if (stands(chooser, step))
			*LIST_PUSH(&chooser->journal->arena, order) = step;
	LIST_SORT(order, latest_change_first);
	FOR_EACH (each, order) {
		struct step_info *step = *each;
		enum bearing bearing = bearing_of(chooser, step);

		if (bearing == BEARS_NOT || has_lost_workspace(chooser, step) || !is_usable(chooser, step) ||
		    (bearing == BEARS_PARTLY && !concerns_paths(chooser, step, STRS(chooser->journal->scope))))
			continue;
		if (paths.n ? concerns_paths(chooser, step, paths)
		            : step_changed_files(step) && (by_group || !step->rebuildable))
			return step;
		if (!paths.n && step->rebuildable && !chooser->chosen->notes.n)
			note(chooser, step, "changed only rebuildable folders, so it stays unless it is named");
		else if (!paths.n && !step_changed_files(step) && (step->beyond_undo || step->lossy))
			note(chooser, step, "did nothing that undo can reach");
	}
	return NULL;
}

static const struct snapshot_info *find_snapshot(struct journal *journal, const char *name)
{
	struct snapshot_info_list snapshots = {0};

	scope_snapshots(journal, &snapshots, IGNORED);
	for (size_t i = snapshots.n; i--;)
		if (str_eq(snapshots.at[i].name, name))
			return &snapshots.at[i];
	return NULL;
}

/* `diff` takes a snapshot's name as an operand, so people give one to `undo` too. */
static void note_snapshot(struct chooser *chooser, const char *name)
{
	if (find_snapshot(chooser->journal, name))
		strs_add(&chooser->journal->arena, &chooser->chosen->notes,
		         "for the snapshot of that name, put --to before it");
}

static bool goes_with(struct chooser *chooser, struct step_info *step, const struct step_info *latest)
{
	return stands(chooser, step) && str_eq(step->session, latest->session) &&
	       (chooser->choice->session || step->turn == latest->turn) &&
	       (chooser->choice->paths.n || bearing_of(chooser, step) != BEARS_NOT) && is_usable(chooser, step);
}

static bool choose_latest(struct chooser *chooser, struct err *err)
{
	const struct step_choice *choice = chooser->choice;
	struct step_info *latest = find_latest(chooser);

	if (!latest && choice->paths.n)
		note_snapshot(chooser, path_name(choice->paths.at[0]));

	struct strs notes = chooser->chosen->notes;

	if (!latest)
		return err_set(err, ERR_NOT_FOUND, "nothing to %s%s%s%s%s%s", chooser->to_undo ? "undo" : "show",
		               choice->paths.n ? " at " : "", choice->paths.n ? choice->paths.at[0] : "",
		               notes.n ? "; " : "", notes.n ? notes.at[0] : "", scope_hint(chooser->journal));
	if (!choice->turn && !choice->session) {
		take(chooser, latest);
		return true;
	}
	chooser->chosen->notes = (struct strs){0};
	FOR_EACH (step, chooser->journal->catalog.steps)
		if (step == latest || goes_with(chooser, step, latest))
			take(chooser, step);
	return true;
}

/* Through redos too: an undo of a redo takes back that redo's commands. */
static bool takes_back(const struct catalog *catalog, const struct step_info *step, int64_t number,
                       const struct step_choice *choice)
{
	if (step->kind == STEP_COMMAND)
		return (!number || step->step == number) && is_sessions(step, choice);
	FOR_EACH (ref, step->reverts) {
		const struct step_info *reverted = catalog_find(catalog, ref->step);

		if (reverted && reverted != step && takes_back(catalog, reverted, number, choice))
			return true;
	}
	return !number && !choice->session_id;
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
		if (!takes_back(&chooser->journal->catalog, step, 0, chooser->choice))
			return err_set(err, ERR_NOT_FOUND, "step %" PRId64 " is of another session", ref->step);
		table_set(&named, ref->step, NULL, step);
	}
	FOR_EACH (step, chooser->journal->catalog.steps)
		if (table_get(&named, step->step, NULL))
			take(chooser, step);
	return true;
}

/* Undos and undone steps count too: all of them together are what has happened since. */
static bool choose_since(struct chooser *chooser, struct err *err)
{
	struct journal *journal = chooser->journal;
	const struct snapshot_info *snapshot = find_snapshot(journal, chooser->choice->snapshot);

	if (!snapshot)
		return err_set(err, ERR_NOT_FOUND, "there is no snapshot %s; `waldo history` lists them",
		               chooser->choice->snapshot);
	FOR_EACH (step, journal->catalog.steps) {
		bool later = timeline_member(journal, step->step) == timeline_member(journal, snapshot->step)
		                     ? step->step > snapshot->step
		                     : step->started >= snapshot->time;

		if ((!later && step->ended && step->ended <= snapshot->time) ||
		    (!chooser->choice->paths.n && step_bearing(journal, step) == BEARS_NOT) ||
		    !takes_back(&journal->catalog, step, 0, chooser->choice))
			continue;
		if (!later)
			note(chooser, step,
			     "was running when the snapshot was taken; what it wrote to files that it had "
			     "open may count as earlier");
		else if (is_usable(chooser, step))
			take(chooser, step);
	}
	return true;
}

static bool choose_from_turn(struct chooser *chooser)
{
	const struct step_choice *choice = chooser->choice;

	FOR_EACH (step, chooser->journal->catalog.steps) {
		bool has_rest =
		        choice->to_turn && step->partly && step->kind == STEP_COMMAND && is_sessions(step, choice);

		if (step->turn < choice->from_turn || (choice->to_turn && step->turn > choice->to_turn) ||
		    !(stands(chooser, step) || has_rest))
			continue;
		if (step->ended || !chooser->to_undo)
			take(chooser, step);
		else
			note(chooser, step,
			     choice->to_turn
			             ? "is a running job's, so it stays; stop the job to undo it"
			             : "is a running job's, so it is not counted; a rewind that stops that job takes it back too");
	}
	return true;
}

static void keep_to_scope(struct chooser *chooser)
{
	struct journal *journal = chooser->journal;

	FOR_EACH (step, chooser->chosen->steps) {
		if (chooser->choice->paths.n || (chooser->choice->session_id && !chooser->choice->snapshot) ||
		    step_bearing(journal, *step) != BEARS_PARTLY)
			continue;
		note(chooser, *step, "also changed files outside this folder; those stay unless the step is named");
		strs_add(&journal->arena, &chooser->choice->paths, journal->scope);
	}
}

bool choose_steps(struct journal *journal, struct step_choice *choice, bool to_undo, struct chosen *chosen,
                  struct err *err)
{
	struct chooser chooser = {journal, choice, to_undo, chosen};

	if ((choice->steps.n > 0) + (choice->snapshot != NULL) + (choice->from_turn > 0) + choice->turn +
	            choice->session >
	    1)
		return err_set(err, ERR_INVALID, "name steps, a turn, a session or a snapshot, but only one of them");
	if (choice->steps.n)
		return choose_named(&chooser, err);
	if (choice->from_turn > 0 && choice->session_id)
		return choose_from_turn(&chooser);
	if (!(choice->snapshot ? choose_since(&chooser, err) : choose_latest(&chooser, err)))
		return false;
	keep_to_scope(&chooser);
	return true;
}

static struct step_info *refuse_redo(int64_t number, const struct step_info *named, struct err *err)
{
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

struct step_info *choose_redo(struct journal *journal, const struct step_choice *choice, struct err *err)
{
	struct chooser chooser = {journal, &(struct step_choice){}, true, &(struct chosen){}};
	int64_t number = choice->steps.n ? choice->steps.at[0].step : 0;
	const struct step_info *named = catalog_find(&journal->catalog, number);

	for (size_t i = journal->order.n; i--;) {
		struct step_info *step = journal->order.at[i];

		if (step->kind != STEP_UNDO || step->undone || (!number && step->final) ||
		    !takes_back(&journal->catalog, step, step == named ? 0 : number, choice))
			continue;
		if (number || choice->session_id)
			return step;
		if (step_bearing(journal, step) == BEARS_NOT || has_lost_workspace(&chooser, step))
			continue;
		if (step_bearing(journal, step) == BEARS_WHOLLY)
			return step;
		err_set(err, ERR_CONFLICT,
		        "nothing was changed, since the latest undo also changed files outside this folder; "
		        "`waldo redo %" PRId64 "` takes back all of it",
		        step->step);
		return NULL;
	}
	return refuse_redo(number, named, err);
}

struct step_info *choose_interrupted(struct journal *journal, const struct step_choice *choice)
{
	FOR_EACH (each, journal->order) {
		struct step_info *step = *each;
		bool named = step_may_touch(step, choice->paths);

		FOR_EACH (ref, choice->steps)
			named |= timeline_member(journal, ref->step) == timeline_member(journal, step->step);
		if (step->kind != STEP_COMMAND && step->interrupted && !step->undone &&
		    (named || step_bearing(journal, step) != BEARS_NOT))
			return step;
	}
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
