/* Compares what the log says with what is on disk, node by node. */
#include <inttypes.h>

#include "confined/undo/plan.h"
#include "journal/git/git_index.h"
#include "journal/store/state.h"
#include "rules/lists.h"

/* A step whose process died may have gone on writing for a moment after its last record. */
#define GRACE_MS 2000

void intent_obstruct(struct intent *intent, enum obstacle_kind kind, const char *why, bool firm)
{
	if (intent->why && (intent->firm || !firm))
		return;
	intent->obstacle = kind;
	intent->why = why;
	intent->firm = firm;
	intent->edited = false;
}

static void conflict(struct intent *intent, const char *why)
{
	intent_obstruct(intent, OBSTACLE_CONFLICT, why, false);
}

static void edited(struct intent *intent, const char *why)
{
	bool first = !intent->why;

	conflict(intent, why);
	intent->edited |= first;
}

bool intent_acts(const struct intent *intent)
{
	return !intent->failed && (intent->act != ACT_STAY || intent->rewrite || intent->restyle);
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
	const struct record *left = object ? object_left(object) : NULL;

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
	if (tree_identity(tree, there.id) == tree_identity(tree, first->id) && tree_same_version(tree, first, &there)) {
		tree_put(tree, node, node->old_parent, node->old_name);
	} else if (first->kind == FS_FOLDER && there.kind == FS_FOLDER && !node->parent && !occupant) {
		tree_put(tree, node, node->old_parent, node->old_name);
		node->object->restyled = false;
	} else if (!occupant) {
		conflict(intent_of(plan, node), "something else is there now");
		intent_of(plan, node)->where = intent_of(plan, node)->old_path;
	}
}

/* Whether the entry has the contents that the record saw. A folder's checksum is that of a listing. */
static bool is_version(struct undo_plan *plan, const struct record *seen, const char *path, const struct fs_state *live)
{
	OWNED(arena) struct arena arena = {0};
	struct contents now;

	if (live->kind != FS_FILE || !seen->checksum || seen->unsaved || live->size != seen->state.size ||
	    (live->id == seen->state.id && live->changed == seen->state.changed && seen->flags & RECORD_SETTLED))
		return tree_same_version(&plan->span->tree, &seen->state, live);
	return contents_of_file(&plan->live, path, &arena, &now) && contents_checksum(&now, 0) == seen->checksum;
}

static bool is_as_left(struct undo_plan *plan, const struct object *object, const char *path, struct fs_state *live)
{
	const struct fs_state *left = &object->after->state;
	struct spot spot;

	if (live->kind != left->kind || !fs_find(&plan->live, path, &spot))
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
	return is_version(plan, object->after, path, live);
}

bool plan_is_older_than_end(const struct undo_plan *plan, const struct object *object, const struct fs_state *live)
{
	const struct step_info *step = object->last ? catalog_find(plan->span->catalog, object->last->step) : NULL;
	int64_t time = live->modified < live->changed ? live->modified : live->changed;

	return step && (live->kind == FS_FOLDER || time / 1000000 <= step->ended + (step->interrupted ? GRACE_MS : 0));
}

/* A person's `git status` writes the index anew at any time. */
static bool is_contested(const struct node *node, const struct intent *intent)
{
	return object_is_contested(node->object) && !is_git_index(intent_place(intent));
}

static const char *find_later_change(struct undo_plan *plan, const struct node *node, const char *path)
{
	const struct object *object = node->object;
	const struct record *seen = object->overtaken;
	struct intent *intent = intent_of(plan, node);

	if (is_contested(node, intent))
		return "it was also changed by something else in between";
	if (intent->blind ||
	    (seen && seen->state.mode == intent->live.mode && is_version(plan, seen, path, &intent->live)))
		return NULL;
	if (seen && span_is_foreign(plan->span, seen))
		return arena_format(&plan->span->arena,
		                    "step %" PRId64 " changed it too; name both steps to undo them together",
		                    seen->step);
	if (object->after ? is_as_left(plan, object, path, &intent->live)
	                  : plan_is_older_than_end(plan, object, &intent->live))
		return NULL;
	return "it has been changed since";
}

static bool has_first_attributes(struct undo_plan *plan, const struct node *node, const char *path)
{
	struct intent *intent = intent_of(plan, node);
	struct fs_state before = object_before(node->object);
	struct spot spot;

	if (intent->blind || !fs_find(&plan->live, path, &spot))
		return false;
	if (before.xattrs.at && node->object->restyled)
		fs_read_xattrs(spot, &plan->span->arena, &intent->live);
	return state_same_attributes(&before, &intent->live) && before.modified == intent->live.modified;
}

/* `live` is NULL for a file that is gone. */
static enum soundness find_contents(struct undo_plan *plan, const struct node *node, const struct contents *live)
{
	struct arena *arena = &plan->span->arena;
	struct saved *saved = arena_alloc(arena, sizeof(*saved));
	enum soundness soundness = span_first_contents(plan->span, node->object, live, arena, saved);

	intent_of(plan, node)->contents = soundness == SAVED_WHOLE ? saved : NULL;
	return soundness;
}

static void need_contents(struct intent *intent, enum soundness soundness)
{
	if (soundness == SAVED_MISSING)
		intent_obstruct(intent, OBSTACLE_LOST, "the journal does not hold its earlier contents", true);
	if (soundness == SAVED_DAMAGED)
		intent_obstruct(intent, OBSTACLE_LOST, "the journal's copy of it is damaged", true);
	if (soundness != SAVED_ASTRAY)
		return;
	intent_obstruct(intent, OBSTACLE_CONFLICT, "only its end was saved, and the rest has been changed since", true);
	intent->edited = intent->act != ACT_RESTORE;
}

static void survey_contents(struct undo_plan *plan, const struct node *node, const char *path)
{
	struct intent *intent = intent_of(plan, node);
	struct contents live = {0};
	bool seen = contents_of_file(&plan->live, path, &plan->span->arena, &live);

	live.in_place = live.size;

	enum soundness soundness = find_contents(plan, node, &live);

	intent->rewrite = !seen || !intent->contents || !contents_equal(&intent->contents->contents, &live);
	need_contents(intent, soundness);
}

/* What a step only opened is not its to take back. */
static void survey_survivor(struct undo_plan *plan, const struct node *node, const char *path)
{
	const struct object *object = node->object;
	struct intent *intent = intent_of(plan, node);

	intent->act = node_is_home(node) ? ACT_STAY : ACT_MOVE_BACK;
	if (!first_state(node))
		return;
	intent->retime = is_folder(node) && (!object->after || object->after->state.modified == intent->live.modified);
	if (!object_differs(object) && !(object->written && plan_changed_side_file(plan, node)))
		return;
	if (object->written && first_state(node)->kind == FS_FILE)
		survey_contents(plan, node, path);
	intent->restyle = intent->rewrite || !has_first_attributes(plan, node, path);
}

/* A program that had the file open may have gone on writing to it, and then it is longer or still open. */
static void check_kept_itself(struct undo_plan *plan, struct intent *intent)
{
	const struct saved *saved = intent->contents;
	struct spot blob;

	if (saved && saved->record && saved->record->flags & RECORD_LINKED && saved->contents.whole &&
	    saved->contents.modified != saved->record->state.modified &&
	    saved->contents.size == saved->record->state.size &&
	    fs_find(&plan->span->saved, saved->contents.whole, &blob) && fs_writers(blob) != FS_WRITER)
		intent_obstruct(
		        intent, OBSTACLE_LOST,
		        "the journal's copy has been written to since, and may be damaged; --force takes it as it is",
		        false);
}

/* Before a file that is gone is made anew. */
static void find_xattrs(struct undo_plan *plan, struct object *object, const struct saved *saved)
{
	const struct record *record = saved && saved->record ? saved->record : object->link;
	struct spot blob;

	if (!saved || !record || object->xattrs.at || plan_may_take(plan, saved))
		return;

	struct fs_state state = record->state;

	if (!state.xattrs.at && fs_find(&plan->span->saved, saved->contents.whole, &blob))
		fs_read_xattrs(blob, &plan->span->arena, &state);
	object->xattrs = state.xattrs;
}

static void survey_absent(struct undo_plan *plan, struct node *node)
{
	struct intent *intent = intent_of(plan, node);
	bool vanished = node->parent != NULL;
	const struct node *replaced = vanished && node->object ? node->object->origin : NULL;

	tree_put(&plan->span->tree, node, NULL, NULL);
	if (!node->old_parent) {
		if (intent->live.kind != FS_NONE)
			conflict(intent, "it has been replaced since");
		else if (replaced && first_state(replaced) && first_state(replaced)->kind == FS_FILE &&
		         !replaced->parent)
			conflict(intent_of(plan, replaced), "it has been removed or replaced since");
		return;
	}
	if (!node_is_affected(node))
		return;
	intent->act = ACT_RESTORE;
	if (vanished)
		conflict(intent, "it has been removed or replaced since");
	if (first_state(node) && first_state(node)->kind == FS_FILE) {
		need_contents(intent, find_contents(plan, node, NULL));
		check_kept_itself(plan, intent);
		find_xattrs(plan, node->object, intent->contents);
	}
	if (is_contested(node, intent))
		edited(intent, "it was also changed by something else in between");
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
		edited(intent, why);
}

/* A new folder may hold what no record mentions. What a later build put there goes along. */
static void survey_strangers(struct undo_plan *plan, const struct node *node, const struct table *built)
{
	OWNED(arena) struct arena arena = {0};
	const char *path = node_path(&plan->span->tree, node, &arena);
	struct intent *intent = intent_of(plan, node);
	struct strs names = {0};

	fs_list_path(&plan->live, path, &arena, &names);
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

/* A new entry that a later step moved or removed is not simply gone: an undo of that step would bring it back. */
static void survey_taken(struct undo_plan *plan)
{
	OWNED(table) struct table taken = {0};
	struct span *span = plan->span;

	FOR_EACH (record, span->records)
		if ((record->kind == RECORD_MOVE || record->kind == RECORD_REMOVE) && !(record->flags & RECORD_SPARE) &&
		    span_is_foreign(span, record))
			table_set(&taken, 0, record->path, record);
	FOR_EACH (node, span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);
		const struct record *made = (*node)->object ? (*node)->object->last : NULL;

		if (!taken.n || !made || (*node)->old_parent || intent->blind || intent->live.kind != FS_NONE)
			continue;
		for (const char *path = intent->path; path; path = path_parent(path, &span->arena)) {
			const struct record *later = table_get(&taken, 0, path);

			if (!later || later->seq < made->seq)
				continue;
			intent->act = ACT_REMOVE;
			conflict(intent,
			         arena_format(&span->arena,
			                      "step %" PRId64 " %s it since; name both steps to undo them together",
			                      later->step, later->kind == RECORD_MOVE ? "moved" : "removed"));
		}
	}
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
	if (!plan->force)
		survey_taken(plan);
}
