/* Finds the files that somebody else wrote while a step ran, or is writing now. */
#include <inttypes.h>

#include "hands/journal/git_index.h"
#include "hands/journal/plan.h"

struct inquiry {
	struct undo_plan *plan;
	struct arena arena;
	struct table openings; /* the records that account for a stray: by ID, and a creation by its path */
	bool indexed;
};

static void inquiry_release(struct inquiry *inquiry)
{
	table_release(&inquiry->openings);
	arena_release(&inquiry->arena);
}

static void index_openings(struct inquiry *inquiry)
{
	inquiry->indexed = true;
	FOR_EACH (record, inquiry->plan->span->records) {
		const char *path = record->kind == RECORD_CREATE ? record->path : NULL;
		int64_t id = path ? 0 : record->state.id;

		if (record->kind == RECORD_ATTRIBUTES || record->kind == RECORD_LINK ||
		    (record->kind > RECORD_SEEN && !record->reopens))
			continue;

		struct mention *opening = arena_alloc(&inquiry->arena, sizeof(*opening));

		*opening = (struct mention){record, table_get(&inquiry->openings, id, path)};
		table_set(&inquiry->openings, id, path, opening);
	}
}

/* How many strays other steps account for while `step` ran. `stranger` gets one of them that is not undone here. */
static int64_t count_explained(const struct span *span, const struct mention *each, const struct step_info *step,
                               int64_t *stranger)
{
	int64_t count = 0;

	for (; each; each = each->earlier) {
		const struct record *record = each->record;
		const struct step_info *other = catalog_find(span->catalog, record->step);
		bool tally = record->kind == RECORD_TALLY;

		if (other == step || (tally ? record->was : record->seq) > step->end_seq ||
		    (other->ended && other->end_seq < step->first_seq))
			continue;
		count += tally ? record->reopens : 1;
		if (span_is_foreign(span, record))
			*stranger = other->step;
	}
	return count;
}

static bool is_explained(struct inquiry *inquiry, const struct record *tally, int64_t count, int64_t *stranger)
{
	const struct span *span = inquiry->plan->span;
	const struct step_info *step = catalog_find(span->catalog, tally->step);

	if (!inquiry->indexed)
		index_openings(inquiry);
	count -= count_explained(span, table_get(&inquiry->openings, tally->state.id, NULL), step, stranger);
	return count <= count_explained(span, table_get(&inquiry->openings, 0, tally->path), step, stranger);
}

static const char *judge_tally(struct inquiry *inquiry, const struct record *tally, struct table *strays)
{
	struct span *span = inquiry->plan->span;
	const struct step_info *step = catalog_find(span->catalog, tally->step);
	int64_t count = table_number(strays, step->step) + tally->strays + (tally->flags & RECORD_HELD ? 1 : 0);
	int64_t stranger = 0;

	table_set_number(strays, step->step, count);
	if (tally->kind == RECORD_TALLY && tally->state.target)
		return arena_format(&span->arena, "%s had it open for writing while step %" PRId64 " ran",
		                    tally->state.target, step->step);
	if (count && !is_explained(inquiry, tally, count, &stranger))
		return arena_format(&span->arena, "another program wrote to it while step %" PRId64 " ran", step->step);
	if (stranger)
		return arena_format(&span->arena,
		                    "step %" PRId64 " changed it too; name both steps to undo them together", stranger);
	if (tally->flags & RECORD_UNSEEN)
		return arena_format(&span->arena,
		                    "another program may have written to it while step %" PRId64
		                    " ran, since inotify had no room to watch it",
		                    step->step);
	return NULL;
}

/* The reason that names a process is the best. */
static const char *find_past_writer(struct inquiry *inquiry, const struct object *object)
{
	const char *why = NULL;

	for (; object && !why; object = object->previous) {
		OWNED(table) struct table strays = {0};

		for (const struct mention *tally = object->tallies; tally; tally = tally->earlier) {
			const char *found = judge_tally(inquiry, tally->record, &strays);

			why = found && (!why || tally->record->state.target) ? found : why;
		}
	}
	return why;
}

bool plan_check_writer(struct undo_plan *plan, struct intent *intent, const char *path)
{
	struct spot spot;
	struct err ignored;

	if (!path || !fs_reach(&plan->live, path, &spot, &ignored) || fs_writers(spot) != FS_WRITER)
		return false;

	const char *process = plan->name_writer ? plan->name_writer(plan->arg, path) : NULL;

	intent->firm = false;
	intent_obstruct(
	        intent, OBSTACLE_CONFLICT,
	        arena_format(&plan->span->arena, "%s has it open for writing", process ? process : "another program"),
	        true);
	return true;
}

static void inquire(struct inquiry *inquiry, const struct node *node)
{
	struct undo_plan *plan = inquiry->plan;
	struct intent *intent = intent_of(plan, node);
	const char *path = intent_place(intent);
	const char *why = node->object && path && !is_git_index(path) ? find_past_writer(inquiry, node->object) : NULL;
	struct fs_state there;

	intent->shared = why != NULL;
	if (!intent_acts(intent) || !plan_wants(plan, intent))
		return;
	if (why && !intent->firm)
		intent->why = NULL;
	if (why) {
		intent_obstruct(intent, OBSTACLE_CONFLICT, why, false);
		intent->edited = false;
	}
	if (intent->live.kind == FS_FILE)
		plan_check_writer(plan, intent, node_path(&plan->span->tree, node, &inquiry->arena));
	if (intent->where && fs_look(&plan->live, intent->where, &inquiry->arena, &there) && there.kind == FS_FILE)
		plan_check_writer(plan, intent, intent->where);
}

void plan_find_others(struct undo_plan *plan)
{
	OWNED(inquiry) struct inquiry inquiry = {plan};

	FOR_EACH (node, plan->span->tree.nodes)
		inquire(&inquiry, *node);
}
