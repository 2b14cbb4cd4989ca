/* Finds the files that somebody else wrote while a step ran, or is writing now. */
#include <inttypes.h>

#include "confined/undo/plan.h"
#include "journal/git/git_index.h"

#define WRITERS_NAMED 10

struct inquiry {
	struct undo_plan *plan;
	struct table openings; /* the records that account for a stray: by ID, and a creation by its path */
	bool indexed;
};

static void index_openings(struct inquiry *inquiry)
{
	inquiry->indexed = true;
	FOR_EACH (record, inquiry->plan->span->records) {
		const char *path = record->kind == RECORD_CREATE ? record->path : NULL;
		int64_t id = path ? 0 : record->state.id;

		if (record->kind == RECORD_ATTRIBUTES || record->kind == RECORD_LINK ||
		    (record->kind > RECORD_SEEN && !record->reopens))
			continue;

		struct mention *opening = arena_alloc(&inquiry->plan->span->arena, sizeof(*opening));

		*opening = (struct mention){record, table_get(&inquiry->openings, id, path)};
		table_set(&inquiry->openings, id, path, opening);
	}
}

/* What one step saw of one file. */
struct watching {
	const struct step_info *step;
	const struct record *tally; /* any of them */
	int64_t strays;
	int64_t since; /* the change from which it watched; 0 if a writer may have come before that */
	const char *writer;
	bool unseen;
};

/* Between two journals, the order of records is only roughly known. */
static bool was_seen(const struct watching *watching, const struct record *record, const struct step_info *other)
{
	if (other == watching->step || (other->ended && other->end_seq < watching->step->first_seq))
		return false;
	if (record->kind == RECORD_TALLY)
		return record->was <= watching->step->end_seq;
	return record->seq <= watching->step->end_seq &&
	       (record->seq > watching->since || record->origin != watching->tally->origin);
}

/* How many of the strays those records account for. `stranger` gets a step among them that is not undone here. */
static int64_t count_explained(const struct span *span, const struct mention *each, const struct watching *watching,
                               int64_t *stranger)
{
	int64_t count = 0;

	for (; each; each = each->earlier) {
		const struct record *record = each->record;

		if (!was_seen(watching, record, catalog_find(span->catalog, record->step)))
			continue;
		count += record->kind == RECORD_TALLY ? record->reopens : 1;
		if (span_is_foreign(span, record))
			*stranger = record->step;
	}
	return count;
}

static bool is_explained(struct inquiry *inquiry, const struct watching *watching, int64_t *stranger)
{
	const struct span *span = inquiry->plan->span;
	const struct record *tally = watching->tally;

	if (!inquiry->indexed)
		index_openings(inquiry);
	return watching->strays <=
	       count_explained(span, table_get(&inquiry->openings, tally->state.id, NULL), watching, stranger) +
	               count_explained(span, table_get(&inquiry->openings, 0, tally->path), watching, stranger);
}

static const char *judge(struct inquiry *inquiry, const struct watching *watching)
{
	struct arena *arena = &inquiry->plan->span->arena;
	int64_t step = watching->step->step, stranger = 0;

	if (watching->writer)
		return arena_format(arena, "%s had it open for writing while step %" PRId64 " ran", watching->writer,
		                    step);
	if (watching->strays && !is_explained(inquiry, watching, &stranger))
		return arena_format(arena, "another program wrote to it while step %" PRId64 " ran", step);
	if (stranger)
		return arena_format(arena, "step %" PRId64 " changed it too; name both steps to undo them together",
		                    stranger);
	if (watching->unseen)
		return arena_format(
		        arena, "waldo could not watch it while step %" PRId64 " ran, so the change may be yours", step);
	return NULL;
}

static void add_tally(struct watching *watching, const struct record *tally)
{
	int64_t since = tally->flags & RECORD_SHARED ? 0 : tally->was;

	if (tally->kind == RECORD_TALLY && (watching->tally->kind != RECORD_TALLY || since < watching->since)) {
		watching->tally = tally;
		watching->since = since;
	}
	if (tally->kind == RECORD_TALLY && tally->state.target)
		watching->writer = tally->state.target;
	watching->strays += tally->strays + (tally->flags & RECORD_HELD ? 1 : 0);
	watching->unseen |= (tally->flags & RECORD_UNSEEN) != 0;
}

static const char *judge_object(struct inquiry *inquiry, const struct object *object)
{
	OWNED(table) struct table by_step = {0};
	const char *why = NULL;

	for (const struct mention *each = object->tallies; each; each = each->earlier) {
		const struct record *tally = each->record;
		struct watching *watching = table_get(&by_step, tally->step, NULL);

		if (!watching) {
			table_set(&by_step, tally->step, NULL,
			          watching = arena_alloc(&inquiry->plan->span->arena, sizeof(*watching)));
			*watching = (struct watching){catalog_find(inquiry->plan->span->catalog, tally->step), tally,
			                              .since = tally->was};
		}
		add_tally(watching, tally);
	}
	for (const struct mention *each = object->tallies; each && !why; each = each->earlier)
		why = judge(inquiry, table_get(&by_step, each->record->step, NULL));
	return why;
}

static const char *find_past_writer(struct inquiry *inquiry, const struct object *object)
{
	const char *why = NULL;

	for (; object && !why; object = object->previous)
		why = judge_object(inquiry, object);
	return why;
}

bool plan_check_writer(struct undo_plan *plan, struct intent *intent, const char *path)
{
	struct file_writer writer = {0};
	struct spot spot;

	if (!fs_find(&plan->live, path, &spot) || fs_writers(spot) != FS_WRITER)
		return false;
	if (plan->writers_named++ < WRITERS_NAMED)
		CONN_CALL(plan->hands, MSG(file_writer, path), file_writer, &writer, &plan->span->arena, IGNORED);
	intent->firm = false;
	intent_obstruct(
	        intent, OBSTACLE_CONFLICT,
	        arena_format(&plan->span->arena, "%s has it open for writing", writer.process ?: "another program"),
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
		plan_check_writer(plan, intent, node_path(&plan->span->tree, node, &plan->span->arena));
	if (intent->where && fs_look(&plan->live, intent->where, &plan->span->arena, &there) && there.kind == FS_FILE)
		plan_check_writer(plan, intent, intent->where);
}

void plan_find_others(struct undo_plan *plan)
{
	struct inquiry inquiry = {plan};

	FOR_EACH (node, plan->span->tree.nodes)
		inquire(&inquiry, *node);
	table_release(&inquiry.openings);
}
