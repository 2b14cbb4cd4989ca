/* Compares what the log says with what is on disk, node by node. */
#include <inttypes.h>

#include "hands/journal/plan.h"
#include "hands/journal/state.h"
#include "hands/policy/lists.h"

/* A step whose process died may have gone on writing for a moment after its last record. */
#define GRACE_MS 2000

void intent_obstruct(struct intent *intent, enum obstacle_kind kind, const char *why, bool firm)
{
	if (intent->why && (intent->firm || !firm))
		return;
	intent->obstacle = kind;
	intent->why = why;
	intent->firm = firm;
}

static void conflict(struct intent *intent, const char *why)
{
	intent_obstruct(intent, OBSTACLE_CONFLICT, why, false);
}

bool intent_acts(const struct intent *intent)
{
	return intent->act != ACT_STAY || intent->rewrite || intent->restyle;
}

static const struct fs_state *first_state(const struct node *node)
{
	return node->object && node->object->first ? &node->object->first->state : NULL;
}

static bool is_folder(const struct node *node)
{
	const struct object *object = node->object;

	return !object || !object->last || (object->first ? object->first : object->last)->state.kind == FS_FOLDER;
}

static bool look_at_old_place(struct undo_plan *plan, const struct node *node, struct fs_state *state)
{
	struct span *span = plan->span;
	const char *folder = node_path(&span->tree, node->old_parent, &span->arena);

	return folder &&
	       fs_look(&plan->live, arena_format(&span->arena, "%s/%s", folder, node->old_name), &span->arena, state);
}

/* A scan sees a folder that goes and comes back as a new one, with the old ID. */
static bool is_expected(const struct tree *tree, const struct node *occupant, const struct fs_state *there)
{
	const struct object *object = occupant ? occupant->object : NULL;
	const struct record *left = !object ? NULL : object->after ? object->after : object->last;

	return left && tree_identity(tree, left->state.id) == tree_identity(tree, there->id);
}

/* An earlier undo of some paths, or a person, may have put it back already. */
static void find_returned(struct undo_plan *plan, struct node *node)
{
	struct tree *tree = &plan->span->tree;
	const struct fs_state *first = first_state(node);
	const struct node *occupant = tree_child(tree, node->old_parent, node->old_name);
	struct fs_state there;

	if (!first || !look_at_old_place(plan, node, &there) || there.kind == FS_NONE)
		return;
	if (is_expected(tree, occupant, &there))
		return;
	if (tree_identity(tree, there.id) == tree_identity(tree, first->id) && state_same_version(first, &there)) {
		tree_put(tree, node, node->old_parent, node->old_name);
	} else if (first->kind == FS_FOLDER && there.kind == FS_FOLDER && !node->parent && !occupant) {
		tree_put(tree, node, node->old_parent, node->old_name);
		node->object->restyled = false;
	} else if (!occupant) {
		conflict(intent_of(plan, node), "something else is there now");
		intent_of(plan, node)->where = intent_of(plan, node)->old_path;
	}
}

static bool is_as_left(struct undo_plan *plan, const struct object *object, const char *path, struct fs_state *live)
{
	const struct fs_state *left = &object->after->state;
	struct spot spot;
	struct err ignored;

	if (live->kind != left->kind || !fs_reach(&plan->live, path, &spot, &ignored))
		return false;
	if (left->xattrs.at)
		fs_read_xattrs(spot, &plan->span->arena, live);
	if (live->kind == FS_FOLDER && object->first && !object->restyled)
		return true;
	if (live->mode != left->mode || (left->xattrs.at && !state_same_attributes(left, live)))
		return false;
	if (live->kind == FS_LINK)
		return str_eq(left->target, live->target);
	if (left->digest)
		return left->digest == contents_digest(spot, live->size);
	return state_same_version(left, live);
}

/* With no record of how the step left it, only the clock can tell. */
static bool is_older_than_end(const struct undo_plan *plan, const struct object *object, const struct fs_state *live)
{
	const struct step_info *step = object->last ? catalog_find(plan->span->catalog, object->last->step) : NULL;
	int64_t time = live->modified < live->changed ? live->modified : live->changed;

	return step && (live->kind == FS_FOLDER || time / 1000000 <= step->ended + (step->interrupted ? GRACE_MS : 0));
}

static const char *find_later_change(struct undo_plan *plan, const struct node *node, const char *path)
{
	const struct object *object = node->object;
	const struct record *seen = object->overtaken;
	struct intent *intent = intent_of(plan, node);

	if (object->contested)
		return "it was also changed by something else in between";
	if (intent->blind ||
	    (seen && state_same_version(&seen->state, &intent->live) && seen->state.mode == intent->live.mode))
		return NULL;
	if (seen && span_is_foreign(plan->span, seen))
		return arena_format(&plan->span->arena,
		                    "step %" PRId64 " changed it too; name both steps to undo them together",
		                    seen->step);
	if (object->after ? is_as_left(plan, object, path, &intent->live)
	                  : is_older_than_end(plan, object, &intent->live))
		return NULL;
	return "it has been changed since";
}

static bool has_first_contents(struct undo_plan *plan, const struct node *node, const char *path)
{
	struct intent *intent = intent_of(plan, node);
	struct spot spot, blob;
	struct err ignored;

	return intent->contents && !intent->blind && state_same_version(first_state(node), &intent->live) &&
	       fs_reach(&plan->live, path, &spot, &ignored) &&
	       span_reach_blob(plan->span, intent->contents, &blob, &ignored) && contents_equal(spot, blob);
}

static bool has_first_attributes(struct undo_plan *plan, const struct node *node, const char *path)
{
	struct intent *intent = intent_of(plan, node);
	struct fs_state before = object_before(node->object);
	struct spot spot;
	struct err ignored;

	if (intent->blind || !fs_reach(&plan->live, path, &spot, &ignored))
		return false;
	if (before.xattrs.at && node->object->restyled)
		fs_read_xattrs(spot, &plan->span->arena, &intent->live);
	return state_same_attributes(&before, &intent->live) && before.modified == intent->live.modified;
}

static void need_contents(struct undo_plan *plan, const struct node *node)
{
	struct intent *intent = intent_of(plan, node);

	if (!intent->contents)
		intent_obstruct(intent, OBSTACLE_LOST, "the journal does not hold its earlier contents", true);
}

static void survey_survivor(struct undo_plan *plan, const struct node *node, const char *path)
{
	const struct object *object = node->object;
	struct intent *intent = intent_of(plan, node);

	intent->act = node_is_home(node) ? ACT_STAY : ACT_MOVE_BACK;
	if (!first_state(node))
		return;
	if (object->written && first_state(node)->kind == FS_FILE) {
		intent->contents = span_first_contents(plan->span, object);
		if ((intent->rewrite = !has_first_contents(plan, node, path)))
			need_contents(plan, node);
	}
	intent->restyle =
	        intent->rewrite || ((object->written || object->restyled) && !has_first_attributes(plan, node, path));
	intent->retime = is_folder(node) && (!object->after || object->after->state.modified == intent->live.modified);
}

static void survey_absent(struct undo_plan *plan, struct node *node)
{
	struct intent *intent = intent_of(plan, node);
	bool vanished = node->parent != NULL;

	tree_put(&plan->span->tree, node, NULL, NULL);
	if (!node->old_parent) {
		if (intent->live.kind != FS_NONE)
			conflict(intent, "it has been replaced since");
		return;
	}
	if (!node_is_affected(node))
		return;
	intent->act = ACT_RESTORE;
	if (vanished)
		conflict(intent, "it has been removed or replaced since");
	if (node->object->contested)
		conflict(intent, "it was also changed by something else in between");
	if (first_state(node) && first_state(node)->kind == FS_FILE) {
		intent->contents = span_first_contents(plan->span, node->object);
		need_contents(plan, node);
	}
}

/* A file that a step made, and that something else has since replaced, is still removed by force. */
static bool is_there(const struct node *node, const struct intent *intent)
{
	if (intent->blind)
		return true;
	if (!node->old_parent)
		return intent->live.kind != FS_NONE;
	return intent->live.kind == (first_state(node) ? first_state(node)->kind : FS_FOLDER);
}

static void survey_node(struct undo_plan *plan, struct node *node)
{
	struct span *span = plan->span;
	struct intent *intent = intent_of(plan, node);
	const char *path = node_path(&span->tree, node, &span->arena), *why;

	/* The root, or a drive, is always there. */
	if (node->parent == &span->tree.top)
		return;
	intent->blind = path && !fs_look(&plan->live, path, &span->arena, &intent->live);
	if (!path || !is_there(node, intent)) {
		survey_absent(plan, node);
		return;
	}
	if (node->old_parent)
		survey_survivor(plan, node, path);
	else
		intent->act = ACT_REMOVE;
	if (!intent_acts(intent))
		return;
	if (!intent->blind && is_folder(node) != (intent->live.kind == FS_FOLDER))
		conflict(intent, "it has been replaced since");
	else if ((why = find_later_change(plan, node, path)))
		conflict(intent, why);
}

/* A new folder may hold what no record mentions. What a later build put there goes along. */
static void survey_strangers(struct undo_plan *plan, const struct node *node, const struct table *built)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	OWNED(arena) struct arena arena = {0};
	const char *path = node_path(&plan->span->tree, node, &arena);
	struct intent *intent = intent_of(plan, node);
	struct strs names = {0};
	struct spot spot;
	struct err ignored;

	if (fs_reach(&plan->live, path, &spot, &ignored) && fs_open_folder(spot, &folder, &ignored))
		fs_list(folder, &arena, &names, &ignored);
	FOR_EACH (name, names) {
		if (intent->why || tree_child(&plan->span->tree, node, *name) ||
		    table_get(built, 0, path_join(path, *name, &arena)))
			continue;
		conflict(intent, "it has been added since, to a folder that would go");
		intent->where = path_join(path, *name, &plan->span->arena);
	}
}

static void survey_new_folders(struct undo_plan *plan)
{
	OWNED(table) struct table built = {0};
	struct span *span = plan->span;

	FOR_EACH (record, span->records)
		if (record->kind == RECORD_CREATE && record->flags & RECORD_SPARE && span_is_foreign(span, record))
			table_set(&built, 0, record->path, record);
	FOR_EACH (node, span->tree.nodes)
		if (intent_of(plan, *node)->act == ACT_REMOVE && intent_of(plan, *node)->live.kind == FS_FOLDER)
			survey_strangers(plan, *node, &built);
}

void plan_survey(struct undo_plan *plan)
{
	struct span *span = plan->span;
	struct nodes nodes = nodes_by_depth(&span->tree, true, &span->arena);

	FOR_EACH (node, nodes)
		if ((*node)->old_parent && !node_is_home(*node))
			find_returned(plan, *node);
	nodes = nodes_by_depth(&span->tree, false, &span->arena);
	FOR_EACH (node, nodes)
		survey_node(plan, *node);
	survey_new_folders(plan);
}
