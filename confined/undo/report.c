/* A plan, as the user is told of it. */
#include "confined/undo/plan.h"

#define REPORT_MAX_ITEMS 1000

void report_obstacle(struct undo_report *report, struct arena *arena, struct obstacle obstacle)
{
	int64_t *counts[] = {[OBSTACLE_CONFLICT] = &report->conflicts,
	                     [OBSTACLE_LOST] = &report->lost,
	                     [OBSTACLE_REBUILDABLE] = &report->rebuildable,
	                     [OBSTACLE_DOUBTFUL] = &report->doubtful,
	                     [OBSTACLE_FAILED] = &report->failed};

	if (++*counts[obstacle.kind] <= REPORT_MAX_ITEMS)
		MSG_COPY(obstacle, LIST_PUSH(arena, report->obstacles), &obstacle, arena);
}

static struct file_effect reversed(struct file_effect file)
{
	static const enum effect_kind opposites[] = {[EFFECT_CHANGED] = EFFECT_CHANGED,
	                                             [EFFECT_ADDED] = EFFECT_REMOVED,
	                                             [EFFECT_REMOVED] = EFFECT_ADDED,
	                                             [EFFECT_MOVED] = EFFECT_MOVED};

	return (struct file_effect){.kind = opposites[file.kind],
	                            .path = file.from ? file.from : file.path,
	                            .from = file.from ? file.path : NULL,
	                            .folder = file.folder,
	                            .old_size = file.new_size,
	                            .new_size = file.old_size};
}

static bool is_acted_on(const struct undo_plan *plan, const struct node *node)
{
	return node && intent_acts(intent_of(plan, node));
}

/* A file that is rewritten while its folder stays where it was moved does not itself move. */
static bool stays_in_place(const struct undo_plan *plan, const struct node *node)
{
	for (; node && node != &plan->span->tree.top; node = node->parent)
		if (intent_of(plan, node)->act != ACT_STAY)
			return false;
	return node != NULL;
}

void plan_report_obstacles(const struct undo_plan *plan, struct arena *arena, struct undo_report *report)
{
	FOR_EACH (node, plan->span->tree.nodes) {
		const struct intent *intent = intent_of(plan, *node);
		const char *path = intent->where ? intent->where : intent_place(intent);

		if (intent->why)
			report_obstacle(report, arena,
			                (struct obstacle){intent->obstacle, path, intent->why, intent->firm});
	}
}

void plan_report_files(const struct undo_plan *plan, struct arena *arena, struct undo_report *report)
{
	struct effects planned = {0};
	struct step_info counts;

	report->files = (struct file_effect_list){0};
	report->merged = (struct strs){0};
	FOR_EACH (effect, plan->span->effects) {
		struct effect undoing = *effect;

		undoing.file = reversed(effect->file);
		if (!is_acted_on(plan, effect->before) && !is_acted_on(plan, effect->after))
			continue;
		if (effect->after && intent_of(plan, effect->after)->merged && report->merged.n < REPORT_MAX_ITEMS)
			strs_add(arena, &report->merged, arena_text(arena, undoing.file.path));
		if (effect->file.from && stays_in_place(plan, effect->after)) {
			undoing.file.kind = EFFECT_CHANGED;
			undoing.file.path = node_path(&plan->span->tree, effect->after, arena);
			undoing.file.from = NULL;
		}
		*LIST_PUSH(arena, planned) = undoing;
	}
	effects_sort(planned);
	effects_count(planned, &counts);
	report->changes = (struct changes){.added = counts.added, .changed = counts.changed, .removed = counts.removed};
	report->more_files = effects_list(planned, (struct strs){0}, REPORT_MAX_ITEMS, arena, &report->files);
}
