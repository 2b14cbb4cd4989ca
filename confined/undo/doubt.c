/* Where records are lost, a file of the user's may pass for one that the step made, or for the one that it wrote to. So
 * only what the remaining records prove is done unforced. */
#include "confined/undo/plan.h"

static bool damaged_within(const struct span *span, int64_t first, int64_t last)
{
	FOR_EACH (damage, span->damaged)
		if (damage->step >= first && damage->step <= last)
			return true;
	return false;
}

static bool is_live(const struct undo_plan *plan, const struct node *node, const struct record *record)
{
	const struct tree *tree = &plan->span->tree;

	return record && record->state.id &&
	       tree_identity(tree, record->state.id) == tree_identity(tree, intent_of(plan, node)->live.id);
}

/* Whether `record` shows what is there now, and nothing can have taken the new entry's place before it. */
static bool vouches(const struct undo_plan *plan, const struct node *node, const struct record *record)
{
	const struct record *made = node->object->made;

	return is_live(plan, node, record) &&
	       (record->step == made->step ? record->gaps == made->gaps
	                                   : !damaged_within(plan->span, made->step, record->step));
}

/* A new version stays too if the old one, which it replaced, may be what the lost records held. */
static bool is_surely_new(const struct undo_plan *plan, const struct node *node)
{
	const struct object *object = node->object;

	return object && object->made && (vouches(plan, node, object->last) || vouches(plan, node, object->after)) &&
	       (tree_old_child(&plan->span->tree, node->parent, node->name) ||
	        (!object->last->gaps && !damaged_within(plan->span, 0, object->last->step - 1)));
}

static bool is_proved(const struct undo_plan *plan, const struct node *node)
{
	switch (intent_of(plan, node)->act) {
	case ACT_RESTORE:
		return true;
	case ACT_REMOVE:
		return is_surely_new(plan, node);
	default:
		return node->object &&
		       (is_live(plan, node, node->object->first) ||
		        !damaged_within(plan->span, node->object->first ? node->object->first->step : 0, INT64_MAX));
	}
}

void plan_doubt(struct undo_plan *plan)
{
	FOR_EACH (node, plan->span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);
		bool in_conflict = intent->why && intent->obstacle == OBSTACLE_CONFLICT;

		if (!intent_acts(intent) || intent->firm)
			continue;
		if (intent->on_the_way && intent->live.kind == FS_NONE) {
			intent->why = NULL;
		} else if (!is_proved(plan, *node) || (in_conflict && intent->act != ACT_STAY)) {
			intent->obstacle = OBSTACLE_DOUBTFUL;
			intent->why = "what is left of the log does not show that this is the step's work";
		}
	}
}
