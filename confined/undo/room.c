/* Plans for a disk that may be too full, so that each restore is whole or does not happen. */
#include "confined/undo/plan.h"

#define BLOCK_BYTES (4 * KIB)
#define MARGIN_BYTES (16 * MIB)

static int64_t room_for(const struct undo_plan *plan, const struct intent *intent)
{
	int64_t room = 0;

	if (!intent->contents || !(intent->rewrite || intent->act == ACT_RESTORE) ||
	    (!intent->rewrite && plan_may_take(plan, intent->contents)))
		return 0;
	FOR_EACH (piece, intent->contents->contents)
		room += piece->size;
	room = (room + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES - (intent->rewrite ? intent->live.space : 0);
	return room > 0 ? room : 0;
}

int64_t plan_room(const struct undo_plan *plan)
{
	int64_t room = 0;

	for (size_t i = 0; i < plan->span->tree.nodes.n; i++)
		room += room_for(plan, &plan->intents[i]);
	return room;
}

static bool fits(struct undo_plan *plan, const struct intent *intent, int64_t room)
{
	struct spot spot;

	return !fs_find(&plan->live, intent_place(intent), &spot) || room <= fs_space(spot.dir).free;
}

/* A file by itself is given up when its turn comes, but by then the first of a bundle would have been restored. */
void plan_fit_bundles(struct undo_plan *plan)
{
	int64_t room = 0;

	FOR_EACH (node, plan->span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);
		int64_t more = room_for(plan, intent);

		room += more;
		if (intent->bundle)
			intent->bundle->grows |= more > 0;
	}
	FOR_EACH (node, plan->span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);

		if (intent->bundle && intent->bundle->grows && intent_acts(intent)) {
			intent->bundle->grows = false;
			if (!fits(plan, intent, room) && plan_hold(plan, *node))
				intent_obstruct(intent, OBSTACLE_FAILED,
				                "the disk has no room for it and what belongs with it", true);
		}
	}
}

static bool can_take_contents(const struct undo_plan *plan, const struct node *node, const struct node *old)
{
	const struct intent *intent = intent_of(plan, node), *wanted = intent_of(plan, old);

	return intent->act == ACT_REMOVE && wanted->act == ACT_RESTORE && room_for(plan, wanted) &&
	       intent->live.kind == FS_FILE && intent->live.links == 1 && old->object->first->state.links == 1;
}

/* A file that took another's place is given that one's contents, rather than removed before a copy that may not fit. */
void plan_fit_replaced(struct undo_plan *plan)
{
	const struct tree *tree = &plan->span->tree;
	int64_t room = plan_room(plan) + MARGIN_BYTES;

	FOR_EACH (node, tree->nodes) {
		const struct node *old = (*node)->parent ? tree_old_child(tree, (*node)->parent, (*node)->name) : NULL;
		struct intent *intent = intent_of(plan, *node);

		if (!old || !can_take_contents(plan, *node, old) || fits(plan, intent, room))
			continue;

		struct fs_state *style = arena_alloc(&plan->span->arena, sizeof(*style));

		*style = object_before(old->object);
		intent->act = intent_of(plan, old)->act = ACT_STAY;
		intent->rewrite = intent->restyle = true;
		intent->contents = intent_of(plan, old)->contents;
		intent->style = style;
	}
}
