/* First all that is out of place leaves, deepest first; then all that is missing returns, parents
 * first; then attributes, deepest first, since a folder's mode may shut out what comes after.
 *
 * Contents, mode, group, user attributes, ACLs, links, FIFOs and holes come back. Access and change times and device
 * nodes do not, and set-ID bits only with their owner. A hard link whose other names lie outside the step's folders,
 * or have been written to since, comes back as a separate file. */
#include "confined/undo/plan.h"
#include "rules/lists.h"

#define PLAIN_FOLDER_MODE 0755
#define NOTES_MAX 20
#define WALK_MAX_ENTRIES 1000000

/* What has been done to a node. */
struct progress {
	struct node *left_folder; /* where a parked one came from */
	const char *left_name;
	int64_t shut_mode; /* that of a folder which had to be opened */
	bool entered;      /* a folder that something is to leave or enter */
	bool opened, remade;
};

struct work {
	struct undo_plan *plan;
	struct tree *tree;
	struct actor *actor;
	struct arena *arena;
	struct undo_report *report;
	struct progress *progress;
	struct table names;     /* by object: a node that it now has, for its other names to link to */
	struct table left;      /* by object: its state under a new name, which the plan found as the steps left it */
	struct table rewritten; /* by object */
	struct table twins;     /* by identity: a path that the file still has */
	size_t walked;
};

static void work_release(struct work *work)
{
	table_release(&work->names);
	table_release(&work->left);
	table_release(&work->rewritten);
	table_release(&work->twins);
}

static int64_t key_of(const struct object *object)
{
	return (int64_t)(intptr_t)object;
}

static const char *path_now(struct work *work, const struct node *node)
{
	return node_path(work->tree, node, &work->actor->arena);
}

static const char *path_in(struct work *work, const struct node *folder, const char *name)
{
	const char *path = path_now(work, folder);

	return path ? arena_format(&work->actor->arena, "%s/%s", path, name) : NULL;
}

static bool look(struct work *work, const char *path, struct fs_state *state)
{
	return path && fs_look(&work->actor->at, path, &work->actor->arena, state) && state->kind != FS_NONE;
}

/* A folder that moves needs the right to write only if it gets another parent, so that may do without. */
static bool open_up(struct work *work, struct node *node, struct err *err)
{
	struct progress *progress = &work->progress[node->index];
	const struct object *object = node->object;
	const struct intent *intent = intent_of(work->plan, node);
	bool needed = progress->entered || (object && (object->restyled || !object->first));
	const char *path = needed || intent->act == ACT_MOVE_BACK ? path_now(work, node) : NULL;
	struct fs_state state;

	if ((intent->live.kind != FS_FOLDER && !intent->blind) || !look(work, path, &state) ||
	    state.kind != FS_FOLDER || (state.mode & FS_OWNER_ALL) == FS_OWNER_ALL)
		return true;
	progress->opened = true;
	progress->shut_mode = state.mode;
	state.mode |= FS_OWNER_ALL;
	return actor_restyle(work->actor, path, &state, err) || !needed;
}

static bool move(struct work *work, struct node *node, struct node *folder, const char *name, struct err *err)
{
	const char *from = path_now(work, node), *to = path_in(work, folder, name);

	if (!from || !to)
		return err_set(err, ERR_NOT_FOUND, "its folder could not be put back");
	if (!actor_move(work->actor, from, to, err))
		return false;
	tree_put(work->tree, node, folder, name);
	return true;
}

/* The nearest folder at or above this one that stays where it is, with all above it. */
static struct node *steady_folder(struct work *work, struct node *folder)
{
	struct node *steady = folder;

	for (; folder && folder != &work->tree->top; folder = folder->parent)
		if (intent_of(work->plan, folder)->act != ACT_STAY)
			steady = folder->parent;
	return folder ? steady : NULL;
}

/* One whose old place is not ready waits under a temporary name, which also unties swaps. */
static bool leave(struct work *work, struct node *node, struct err *err)
{
	struct progress *progress = &work->progress[node->index];
	char name[17];

	if (steady_folder(work, node->old_parent) == node->old_parent && !intent_of(work->plan, node)->forced &&
	    !tree_child(work->tree, node->old_parent, node->old_name)) {
		if (move(work, node, node->old_parent, node->old_name, err))
			return true;

		/* Where letter case is ignored, the place may be held under another spelling. */
		if (err->code != ERR_CONFLICT)
			return false;
	}
	progress->left_folder = node->parent;
	progress->left_name = node->name;
	random_hex(name, sizeof(name));
	return move(work, node, steady_folder(work, node->parent),
	            arena_format(&work->tree->arena, ".waldo-undo-%s", name), err);
}

/* A folder goes with all that is in it, so not if something that was to leave it could not. */
static bool detach(struct work *work, struct node *node, struct err *err)
{
	enum act act = intent_of(work->plan, node)->act;
	struct node *folder = node->parent;
	bool done = act != ACT_REMOVE && act != ACT_MOVE_BACK;

	if (act == ACT_MOVE_BACK)
		done = leave(work, node, err);
	else if (act == ACT_REMOVE && (done = actor_remove(work->actor, path_now(work, node), err)))
		tree_put(work->tree, node, NULL, NULL);
	for (; !done && folder != &work->tree->top && intent_of(work->plan, folder)->act == ACT_REMOVE;
	     folder = folder->parent)
		intent_of(work->plan, folder)->act = ACT_STAY;
	return done;
}

/* The journal's own link is given back, but one that a later command needs is only copied. */
static bool restore_contents(struct work *work, const struct node *node, const char *path, struct err *err)
{
	const struct saved *saved = intent_of(work->plan, node)->contents;
	const struct record *record = saved->record;
	struct span *span = work->plan->span;
	const struct fs_state *first = &node->object->first->state;
	struct spot blob;

	table_set(&work->rewritten, key_of(node->object), NULL, node->object);
	if (plan_may_take(work->plan, saved) && fs_reach(&span->saved, saved->contents.whole, &blob, err) &&
	    actor_take(work->actor, blob, path, first->id, err)) {
		struct step_info *holder = catalog_find(span->catalog, record->step);

		holder->bytes -= record->state.space;
		holder->spare_bytes -= record->flags & RECORD_SPARE ? record->state.space : 0;
		work->actor->recorder.writer.store->head.bytes -= record->state.space;
		work->progress[node->index].remade =
		        work->plan->keep_times && record->state.modified != first->modified;
		return true;
	}
	work->progress[node->index].remade = true;
	return actor_copy(work->actor, &saved->contents, path, first->id, err);
}

static bool is_itself(struct work *work, const struct object *object, const struct fs_state *now)
{
	return object->first &&
	       tree_identity(work->tree, now->id) == tree_identity(work->tree, object->first->state.id);
}

/* An interrupted step's last record of a file shows it before that change, so the disk is the better witness. */
static bool is_as_left(struct work *work, const struct object *object, const struct fs_state *now)
{
	const struct fs_state *left = table_get(&work->left, key_of(object), NULL);

	return tree_same_version(work->tree, left ? left : &object_left(object)->state, now);
}

static bool may_live_on(const struct object *object)
{
	return object && object->first && object->first->state.kind == FS_FILE && object->first->state.links > 1 &&
	       !(object->last->kind == RECORD_REMOVE && object->last->state.links == 1) &&
	       !(object->last->flags & RECORD_LINKED);
}

static void walk_for_twins(struct work *work, struct spot spot, int depth)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};
	struct fs_state state;

	if (++work->walked > WALK_MAX_ENTRIES || !fs_stat(spot, &arena, &state))
		return;

	int64_t id = tree_identity(work->tree, state.id);

	if (state.kind == FS_FILE && str_eq(table_get(&work->twins, id, NULL), ""))
		table_set(&work->twins, id, NULL, arena_text(work->arena, spot.path));
	if (state.kind == FS_FOLDER && depth < FS_MAX_DEPTH && !str_eq(spot.path, work->plan->span->store->folder) &&
	    fs_open_folder(spot, &folder, IGNORED))
		fs_list(folder, &arena, &names, IGNORED);
	FOR_EACH (name, names)
		walk_for_twins(work, (struct spot){folder, *name, path_join(spot.path, *name, &arena)}, depth + 1);
}

/* No file system can say which names a removed hard link's file still has, so this walks the roots: once in an undo,
 * and only if such a link is to be restored. An empty path marks those that are sought. */
static void find_twins(struct work *work)
{
	OWNED(cursor) struct cursor cursor = {0};
	struct spot spot;

	FOR_EACH (node, work->tree->nodes)
		if (may_live_on((*node)->object))
			table_set(&work->twins, tree_identity(work->tree, (*node)->object->first->state.id), NULL,
			          (void *)"");
	FOR_EACH (root, work->actor->recorder.writer.info.roots)
		if (fs_find(&cursor, *root, &spot))
			walk_for_twins(work, spot, 0);
}

/* A name that the file still has and that no record mentions, for `path` to link to. */
static const char *unrecorded_name(struct work *work, const struct object *object, const char *path)
{
	OWNED(cursor) struct cursor cursor = {0};
	struct fs_state now;

	if (!may_live_on(object))
		return NULL;
	if (!work->twins.n)
		find_twins(work);

	const char *twin = table_get(&work->twins, tree_identity(work->tree, object->first->state.id), NULL);

	if (str_empty(twin) || !fs_look(&cursor, twin, work->arena, &now))
		return NULL;
	if (is_as_left(work, object, &now))
		return twin;
	if (work->report->notes.n < NOTES_MAX)
		strs_add(
		        work->arena, &work->report->notes,
		        arena_format(
		                work->arena,
		                "%s comes back as a separate file; its hard link %s has changed since, and stays as it is",
		                path, twin));
	return NULL;
}

static bool restore(struct work *work, struct node *node, const char *path, struct err *err)
{
	struct object *object = node->object;
	struct fs_state plain = {.kind = FS_FOLDER};
	const struct fs_state *first = object && object->first ? &object->first->state : &plain;

	if (first->kind != FS_FILE) {
		work->progress[node->index].remade = true;
		return actor_make(work->actor, path, first, err);
	}

	const struct node *known = table_get(&work->names, key_of(object), NULL);
	const char *twin = known ? path_now(work, known) : unrecorded_name(work, object, path);

	/* Somebody's work in the file must be saved, whichever name it is then rewritten by. */
	intent_of(work->plan, node)->forced |= known && intent_of(work->plan, known)->forced;
	if (!(twin && actor_link(work->actor, twin, path, first->id, err)) && !restore_contents(work, node, path, err))
		return false;
	table_set(&work->names, key_of(object), NULL, node);
	return true;
}

static bool attach(struct work *work, struct node *node, struct err *err)
{
	struct intent *intent = intent_of(work->plan, node);
	struct progress *progress = &work->progress[node->index];

	if ((intent->act != ACT_MOVE_BACK && intent->act != ACT_RESTORE) || node_is_home(node))
		return true;

	const char *path = path_in(work, node->old_parent, node->old_name);
	bool ready = path && !tree_child(work->tree, node->old_parent, node->old_name);

	if (!ready)
		err_set(err, ERR_FAILED, "its place could not be made ready");
	else if (intent->forced)
		ready = actor_remove(work->actor, path, err);
	if (ready && (intent->act == ACT_RESTORE ? restore(work, node, path, err)
	                                         : move(work, node, node->old_parent, node->old_name, err))) {
		tree_put(work->tree, node, node->old_parent, node->old_name);
		return true;
	}
	if (progress->left_folder)
		move(work, node, progress->left_folder, progress->left_name, IGNORED);
	return false;
}

static bool is_missing_file(struct work *work, const struct node *node)
{
	return intent_of(work->plan, node)->act == ACT_RESTORE && intent_of(work->plan, node)->contents;
}

static bool attach_but_files(struct work *work, struct node *node, struct err *err)
{
	return is_missing_file(work, node) || attach(work, node, err);
}

/* These come last, when any other name that they may have is where it will stay. */
static bool attach_files(struct work *work, struct node *node, struct err *err)
{
	return !is_missing_file(work, node) || attach(work, node, err);
}

/* A file that has taken this one's place may be a hard link to anything, so it is not changed in place. */
static bool is_safe_in_place(struct work *work, const struct node *node, const struct fs_state *now)
{
	return now->kind == FS_FOLDER || now->links == 1 || intent_of(work->plan, node)->style ||
	       intent_of(work->plan, node)->act == ACT_RESTORE || is_itself(work, node->object, now);
}

/* A file with several names is rewritten through the first. */
static bool rewrite(struct work *work, struct node *node, const char *path, const struct fs_state *now, struct err *err)
{
	const struct intent *intent = intent_of(work->plan, node);
	bool done = table_get(&work->rewritten, key_of(node->object), NULL) && (now->links > 1 || !intent->rewrite);

	if (done || !(intent->rewrite || (intent->act == ACT_RESTORE && node->object->written)))
		return true;
	table_set(&work->rewritten, key_of(node->object), NULL, node->object);
	return actor_rewrite(work->actor, &intent->contents->contents, path, err);
}

static bool refill(struct work *work, struct node *node, const char *path, struct fs_state *now, struct err *err)
{
	const struct intent *intent = intent_of(work->plan, node);

	if (is_safe_in_place(work, node, now))
		return now->kind != FS_FILE || rewrite(work, node, path, now, err);
	if (!intent->contents || intent->contents->contents.in_place)
		return err_set(err, ERR_CONFLICT, "it is now a hard link to another file");
	return actor_remove(work->actor, path, err) && restore_contents(work, node, path, err);
}

/* A merged file is a new version, so it keeps the time that writing gave it. */
static bool finish_in_style(struct work *work, struct node *node, const char *path, struct fs_state *now,
                            struct err *err)
{
	const struct intent *intent = intent_of(work->plan, node);
	struct fs_state style = *intent->style;

	if (!refill(work, node, path, now, err) || !look(work, path, now))
		return false;
	if (intent->merged)
		style.modified = now->modified;
	return actor_restyle(work->actor, path, &style, err);
}

static bool finish(struct work *work, struct node *node, struct err *err)
{
	const struct intent *intent = intent_of(work->plan, node);
	const struct progress *progress = &work->progress[node->index];
	const struct object *object = node->object;
	bool has_past = object && object->first;
	bool restyle = progress->remade || intent->restyle ||
	               (intent->act == ACT_RESTORE && has_past && (object->written || object->restyled));
	const char *path = restyle || progress->opened || intent->retime ? path_now(work, node) : NULL;
	struct fs_state now, before = has_past ? object_before(object) : (struct fs_state){0};

	if (!look(work, path, &now))
		return true;
	if (restyle && intent->style)
		return finish_in_style(work, node, path, &now, err);
	if (restyle && has_past)
		return refill(work, node, path, &now, err) && actor_restyle(work->actor, path, &before, err);
	now.mode = progress->opened ? progress->shut_mode : restyle ? PLAIN_FOLDER_MODE : now.mode;
	if (!actor_restyle(work->actor, path, &now, err))
		return false;

	/* A folder's time is not worth a failure: it may be another user's. */
	if (intent->retime && work->plan->whole)
		actor_retime(work->actor, path, before.modified, err);
	return true;
}

typedef bool phase_fn(struct work *work, struct node *node, struct err *err);

static void run_phase(struct work *work, phase_fn *phase, bool by_old_place, bool deepest_first)
{
	struct nodes nodes = nodes_by_depth(work->tree, by_old_place, &work->tree->arena);
	struct err err;

	for (size_t i = 0; i < nodes.n; i++) {
		struct node *node = nodes.at[deepest_first ? nodes.n - 1 - i : i];
		struct intent *intent = intent_of(work->plan, node);

		actor_prepare(work->actor, !node->object || node->object->precious, intent->forced || intent->merged);
		work->actor->recorder.flags |= intent->merged ? RECORD_MERGED : 0;
		if (intent->failed || phase(work, node, &err))
			continue;
		intent->failed = true;
		report_obstacle(work->report, work->arena,
		                (struct obstacle){OBSTACLE_FAILED, intent->old_path ? intent->old_path : intent->path,
		                                  err.text});
	}
}

static void prepare(struct work *work)
{
	FOR_EACH (each, work->tree->nodes) {
		struct node *node = *each;
		struct intent *intent = intent_of(work->plan, node);

		if (intent->act != ACT_STAY && node->parent)
			work->progress[node->parent->index].entered = true;
		if (intent->act != ACT_STAY && node->old_parent)
			work->progress[node->old_parent->index].entered = true;

		/* A name that a file has kept all along is one for its returning names to link to. */
		if (node->object && node->old_parent && node->parent && !intent->held &&
		    (!intent->forced || is_itself(work, node->object, &intent->live)))
			table_set(&work->names, key_of(node->object), NULL, node);
		if (intent->act == ACT_REMOVE && intent->live.links > 1 && !intent->forced)
			table_set(&work->left, key_of(node->object), NULL, &intent->live);
	}
}

void plan_apply(struct undo_plan *plan, struct actor *actor, struct arena *arena, struct undo_report *report)
{
	struct tree *tree = &plan->span->tree;
	struct progress *progress = arena_alloc(&tree->arena, tree->nodes.n * sizeof(*progress));
	OWNED(work) struct work work = {plan, tree, actor, arena, report, progress};

	prepare(&work);
	actor->recorder.writer.reserved = plan_room(plan);
	cursor_release(&plan->live); /* on some systems a removed folder stays until it is closed */
	cursor_release(&plan->span->saved);
	run_phase(&work, open_up, false, false);
	run_phase(&work, detach, false, true);
	run_phase(&work, attach_but_files, true, false);
	run_phase(&work, attach_files, true, false);
	run_phase(&work, finish, false, true);
	if (!plan->keep_times)
		times_renew(plan, actor);
}
