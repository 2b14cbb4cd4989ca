/* From what each node would need to what will be done: the chosen paths, the obstacles, and all that
 * must stay because something else does. */
#include "confined/undo/plan.h"

#include <inttypes.h>

#include "common/os/paths.h"
#include "rules/guarded.h"

void plan_release(struct undo_plan *plan)
{
	cursor_release(&plan->live);
}

static size_t depth_of(const struct node *node, bool old)
{
	size_t depth = 0;

	while ((node = old ? node->old_parent : node->parent))
		depth++;
	return depth;
}

/* A counting sort, which keeps neighbours together. */
struct nodes nodes_by_depth(const struct tree *tree, bool old, struct arena *arena)
{
	struct nodes sorted = {arena_alloc(arena, tree->nodes.n * sizeof(struct node *)), tree->nodes.n};
	OWNED(mem) size_t *starts = xalloc((tree->nodes.n + 2) * sizeof(size_t));

	FOR_EACH (node, tree->nodes)
		starts[depth_of(*node, old) + 1]++;
	for (size_t depth = 1; depth <= tree->nodes.n; depth++)
		starts[depth] += starts[depth - 1];
	FOR_EACH (node, tree->nodes)
		sorted.at[starts[depth_of(*node, old)]++] = *node;
	return sorted;
}

static bool returns(const struct intent *intent)
{
	return intent->act == ACT_MOVE_BACK || intent->act == ACT_RESTORE;
}

/* What is changed inside a buried folder looks like a build's, yet would go back with it to a place
 * that may be guarded. */
static bool is_precious(const struct undo_plan *plan, const struct node *node)
{
	const struct intent *intent = intent_of(plan, node);

	return plan->buried || (intent->on_the_way ? intent->holds_precious : !node->object || node->object->precious);
}

/* One that a build filled from nothing, as cargo does under a temporary name, holds nothing of the user's. */
static bool buries_a_folder(const struct span *span)
{
	FOR_EACH (record, span->records)
		if ((record->flags & (RECORD_BURIED | RECORD_SPARE)) == RECORD_BURIED &&
		    (record->state.kind == FS_FOLDER || record->kind == RECORD_EXCHANGE) && span_has(span, record))
			return true;
	return false;
}

bool plan_hold(struct undo_plan *plan, const struct node *node)
{
	struct intent *intent = intent_of(plan, node);

	if (!intent_acts(intent))
		return false;
	intent->act = ACT_STAY;
	intent->rewrite = intent->restyle = intent->forced = intent->merged = false;
	intent->held = true;
	plan->whole = false;
	return true;
}

static bool is_done(const struct undo_plan *plan, const struct intent *intent)
{
	return plan->done.n && path_chosen(intent->old_path ? intent->old_path : intent->path, plan->done);
}

static bool is_named(const struct undo_plan *plan, const struct intent *intent)
{
	return path_chosen(intent->path, plan->paths) || path_chosen(intent->old_path, plan->paths);
}

bool plan_wants(const struct undo_plan *plan, const struct intent *intent)
{
	return is_named(plan, intent) && !is_done(plan, intent);
}

/* A chosen path brings back the folders that it was in. */
static void keep_chosen(struct undo_plan *plan)
{
	struct tree *tree = &plan->span->tree;
	struct nodes nodes = nodes_by_depth(tree, true, &plan->span->arena);
	bool *needed = arena_alloc(&plan->span->arena, nodes.n);

	for (size_t i = 0; i < nodes.n; i++)
		if (plan->intents[i].bundle && plan->intents[i].bundle->indivisible)
			plan->intents[i].bundle->chosen |= is_named(plan, &plan->intents[i]);
	for (size_t i = nodes.n; i--;) {
		struct node *node = nodes.at[i];
		struct intent *intent = intent_of(plan, node);
		bool chosen = is_named(plan, intent) || (intent->bundle && intent->bundle->chosen);

		if (intent->why && !needed[node->index] && is_done(plan, intent))
			*intent = (struct intent){
			        .path = intent->path, .old_path = intent->old_path, .live = intent->live};
		if (needed[node->index] && intent->act == ACT_STAY) {
			intent->act = ACT_RESTORE;
			intent->on_the_way = true;
			intent_obstruct(intent, OBSTACLE_CONFLICT, "this folder has been removed or replaced since",
			                false);
		} else if (!needed[node->index] && !chosen) {
			plan_hold(plan, node);
			intent->why = NULL;
			intent->bundle = NULL;
		}
		if (returns(intent) && node->old_parent != &tree->top && !node->old_parent->parent) {
			needed[node->old_parent->index] = true;
			intent_of(plan, node->old_parent)->holds_precious |= is_precious(plan, node);
		}
	}
}

/* By path: the latest step outside the span that changed something at or below it; and that moved it. */
struct meddling {
	struct table below, moved;
};

static void meddling_release(struct meddling *meddling)
{
	table_release(&meddling->below);
	table_release(&meddling->moved);
}

static void note_meddling(struct meddling *meddling, struct record *record, const char *path, struct arena *arena)
{
	if (path && (record->kind == RECORD_MOVE || record->kind == RECORD_EXCHANGE))
		table_set(&meddling->moved, 0, path, record);
	for (; path && !table_get(&meddling->below, 0, path); path = path_parent(path, arena))
		table_set(&meddling->below, 0, path, record);
}

/* What builds do below a moved folder is harmless, unless the move itself made it look like a build's. */
static void find_meddling(struct undo_plan *plan, struct meddling *meddling)
{
	struct span *span = plan->span;
	bool begun = false, buried = false;

	FOR_EACH (record, span->records) {
		begun |= span_has(span, record);
		buried |= (record->flags & RECORD_BURIED) != 0;
		if (!begun || record->kind >= RECORD_SEEN || !span_is_foreign(span, record) ||
		    (record->flags & RECORD_SPARE && !buried))
			continue;
		note_meddling(meddling, record, record->path, &span->arena);
		note_meddling(meddling, record, record->to, &span->arena);
	}
}

static const struct record *meddler_at(const struct meddling *meddling, const char *path, struct arena *arena)
{
	const struct record *record = path ? table_get(&meddling->below, 0, path) : NULL;

	while (!record && path && (path = path_parent(path, arena)))
		record = table_get(&meddling->moved, 0, path);
	return record;
}

/* Git runs what it finds in any folder that it takes for a repository, whatever its name. */
static const struct record *repository_maker(const struct meddling *meddling, const char *path, struct arena *arena)
{
	const struct record *record = NULL;

	while (!record && (path = path_parent(path, arena)) && !str_eq(path_name(path), ".git"))
		if ((record = table_get(&meddling->below, 0, path)) && !is_git_folder(path, "HEAD") &&
		    !is_git_folder(path, "objects") && !is_git_folder(path, "refs"))
			record = NULL;
	return record;
}

/* Each step was held to its grants as things then stood. Undo must not join two of them into what
 * neither could do, such as a move of .git/hooks aside and a later write there. */
static void forbid_smuggling(struct undo_plan *plan)
{
	OWNED(meddling) struct meddling meddling = {0};
	struct arena *arena = &plan->span->arena;

	find_meddling(plan, &meddling);
	for (size_t i = 0; i < plan->span->tree.nodes.n && meddling.below.n; i++) {
		struct intent *intent = &plan->intents[i];
		const struct record *record =
		        intent->act == ACT_MOVE_BACK ? meddler_at(&meddling, intent->path, arena) : NULL;

		if (!record && intent_acts(intent) && intent->old_path && !strstr(intent->old_path, "/.git/"))
			record = repository_maker(&meddling, intent->old_path, arena);
		if (record)
			intent_obstruct(intent, OBSTACLE_CONFLICT,
			                arena_format(arena,
			                             "step %" PRId64
			                             " has made changes there since; undo that one first",
			                             record->step),
			                true);
	}
}

static bool holds_newer(struct undo_plan *plan, const struct node *node, const char *path, int64_t ended,
                        enum newer what, int depth)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};
	struct fs_state state;

	if (depth == FS_MAX_DEPTH || !fs_list_path(&plan->live, path, &arena, &names))
		return true;
	FOR_EACH (name, names) {
		const struct node *known = node ? tree_child(&plan->span->tree, node, *name) : NULL;
		const char *below = path_join(path, *name, &arena);

		if (what == NEWER_GIT_STATE && depth == 0 && (str_eq(*name, "objects") || str_eq(*name, "modules")))
			continue;
		if (!fs_look(&plan->live, below, &arena, &state) ||
		    (!known && state.changed / 1000000 > ended &&
		     (what == NEWER_ANYTHING || state.kind != FS_FOLDER)) ||
		    (state.kind == FS_FOLDER && holds_newer(plan, known, below, ended, what, depth + 1)))
			return true;
	}
	return false;
}

bool plan_holds_newer(struct undo_plan *plan, const struct node *node, const char *path, int64_t ended, enum newer what)
{
	return holds_newer(plan, node, path, ended, what, 0);
}

/* A step that changed only a buried folder is dropped like a build, so only the disk can tell of it. */
static void check_buried(struct undo_plan *plan)
{
	FOR_EACH (node, plan->span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);

		if (intent->act != ACT_MOVE_BACK || intent->live.kind != FS_FOLDER)
			continue;

		const struct record *last = (*node)->object ? (*node)->object->last : NULL;
		const struct step_info *step = last ? catalog_find(plan->span->catalog, last->step) : NULL;

		if (plan_holds_newer(plan, *node, intent->path, step ? step->ended : 0, NEWER_ANYTHING))
			intent_obstruct(intent, OBSTACLE_CONFLICT, "something in it has been changed since", false);
	}
}

/* Trouble in a rebuildable folder stops nothing, unless those are all that there is to undo. */
static void judge_obstacles(struct undo_plan *plan)
{
	struct step_info counts;

	effects_count(plan->span->effects, &counts);
	FOR_EACH (node, plan->span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);

		if (!intent->why || !intent_acts(intent)) {
			intent->why = NULL;
		} else if (plan->force && !intent->firm) {
			intent->forced = true;
			intent->why = NULL;
		} else {
			if (!is_precious(plan, *node) && (!counts.rebuildable || intent->obstacle == OBSTACLE_LOST))
				intent->obstacle = OBSTACLE_REBUILDABLE;
			plan_hold(plan, *node);
		}
	}
}

static bool hold_movers_above(struct undo_plan *plan, const struct node *node)
{
	bool changed = false;

	for (node = node->parent; node && node != &plan->span->tree.top; node = node->parent)
		if (intent_of(plan, node)->act == ACT_MOVE_BACK)
			changed |= plan_hold(plan, node);
	return changed;
}

static bool hold_bundle(struct undo_plan *plan, const struct node *node)
{
	struct intent *intent = intent_of(plan, node);
	struct bundle *bundle = intent->bundle;

	if (bundle && intent->held && !bundle->held) {
		bundle->held = true;
		bundle->obstacle = intent->why ? intent->obstacle : OBSTACLE_CONFLICT;
		bundle->firm = intent->firm;
		return true;
	}
	if (!bundle || !bundle->held || !plan_hold(plan, node))
		return false;
	if (bundle->indivisible || !bundle->told++)
		intent_obstruct(intent, bundle->obstacle, bundle->why, bundle->firm);
	return true;
}

/* A path that was named must not be passed over in silence for one that was not. */
static void tell_of_occupant(struct undo_plan *plan, const struct node *node, const struct node *occupant)
{
	struct intent *intent = intent_of(plan, node);

	if (plan->paths.n && plan_wants(plan, intent) && !is_named(plan, intent_of(plan, occupant)))
		intent_obstruct(
		        intent, OBSTACLE_CONFLICT,
		        arena_format(&plan->span->arena,
		                     "it was %s before, and that name is in use; undo that file, and this goes too",
		                     path_name(intent->old_path)),
		        true);
}

static bool spread_hold(struct undo_plan *plan, const struct node *node)
{
	const struct tree *tree = &plan->span->tree;
	const struct intent *intent = intent_of(plan, node);
	const struct node *occupant = node->old_parent ? tree_child(tree, node->old_parent, node->old_name) : NULL;
	bool changed = false;

	if (node->parent == &tree->top)
		return false;
	if (returns(intent) && occupant && intent_of(plan, occupant)->act == ACT_STAY) {
		tell_of_occupant(plan, node, occupant);
		return plan_hold(plan, node);
	}
	if (returns(intent))
		return node->old_parent && !node->old_parent->parent &&
		       intent_of(plan, node->old_parent)->act != ACT_RESTORE && plan_hold(plan, node);

	/* A folder cannot go while something stays in it, nor a new version while the old cannot return. */
	if (intent->act == ACT_STAY && node->parent && intent_of(plan, node->parent)->act == ACT_REMOVE)
		changed |= plan_hold(plan, node->parent);
	if (intent->held && occupant && occupant != node)
		changed |= plan_hold(plan, occupant);
	if (intent->held && is_precious(plan, node))
		changed |= hold_movers_above(plan, node);
	return changed;
}

/* Passes in both directions settle a long chain, such as that of rotated logs, in a few rounds. */
static void spread_holds(struct undo_plan *plan)
{
	const struct tree *tree = &plan->span->tree;

	for (bool changed = !plan->whole; changed;) {
		changed = false;
		for (size_t i = 0; i < tree->nodes.n; i++) {
			changed |= hold_bundle(plan, tree->nodes.at[i]);
			changed |= spread_hold(plan, tree->nodes.at[i]);
			changed |= spread_hold(plan, tree->nodes.at[tree->nodes.n - 1 - i]);
		}
	}
}

bool plan_may_take(const struct undo_plan *plan, const struct saved *saved)
{
	return saved->record && saved->record->flags & RECORD_LINKED && saved->contents.whole &&
	       !span_is_foreign(plan->span, saved->record);
}

void plan_make(struct undo_plan *plan)
{
	struct span *span = plan->span;

	plan->whole = true;
	plan->buried = buries_a_folder(span);
	plan->intents = arena_alloc(&span->arena, span->tree.nodes.n * sizeof(struct intent));
	FOR_EACH (node, span->tree.nodes) {
		intent_of(plan, *node)->path = node_path(&span->tree, *node, &span->arena);
		intent_of(plan, *node)->old_path = node_old_path(&span->tree, *node, &span->arena);
	}
	plan_survey(plan);
	plan_find_others(plan);
	plan_bundle(plan);
	plan_merge(plan);
	keep_chosen(plan);
	forbid_smuggling(plan);
	if (plan->buried)
		check_buried(plan);
	if (span->damaged.n)
		plan_doubt(plan);
	judge_obstacles(plan);
	plan_fit_bundles(plan);
	spread_holds(plan);
	plan_fit_replaced(plan);
}
