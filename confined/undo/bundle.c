/* Files that make sense only together: a database with its side files, and what is in a repository's or a database
 * server's folder. To restore some of them would corrupt the whole. */
#include "common/os/paths.h"
#include "confined/undo/plan.h"
#include "rules/lists.h"

#define PAGE_GRAIN 512 /* a database's size is a multiple of it */

static const char *const endings[] = {"", "-wal", "-journal", ".wal", "-shm"};
enum { MAIN, SHARED_MEMORY = countof(endings) - 1 };

static const struct {
	const char *name, *beside; /* the second, for a name that anybody might give a file */
} store_marks[] = {{"PG_VERSION"}, {"CURRENT", "LOCK"}, {"WiredTiger"}, {"ibdata1"}};

static struct bundle *new_bundle(struct undo_plan *plan, const char *name, bool indivisible)
{
	struct bundle *bundle = arena_alloc(&plan->span->arena, sizeof(*bundle));

	bundle->why = arena_format(&plan->span->arena, "it stays too, with %s", name);
	bundle->indivisible = indivisible;
	return bundle;
}

static bool was_changed(const struct node *node)
{
	return node && node_is_affected(node) && (!node_is_home(node) || object_differs(node->object));
}

bool plan_changed_side_file(const struct undo_plan *plan, const struct node *node)
{
	OWNED(arena) struct arena arena = {0};
	const struct tree *tree = &plan->span->tree;

	for (size_t i = MAIN + 1; i < SHARED_MEMORY; i++) {
		const char *name = arena_format(&arena, "%s%s", node->old_name, endings[i]);

		if (was_changed(tree_child(tree, node->old_parent, name)) ||
		    was_changed(tree_old_child(tree, node->old_parent, name)))
			return true;
	}
	return false;
}

struct database {
	struct undo_plan *plan;
	struct arena *arena;
	const char *paths[countof(endings)];
	struct fs_state live[countof(endings)];
	bool mentioned[countof(endings)];
	struct nodes nodes;
};

static void gather(struct database *database, const struct node *folder, const char *path)
{
	const struct tree *tree = &database->plan->span->tree;

	for (size_t i = 0; i < countof(endings); i++) {
		const char *name =
		        path_name(database->paths[i] = arena_format(database->arena, "%s%s", path, endings[i]));
		struct node *now = tree_child(tree, folder, name), *old = tree_old_child(tree, folder, name);

		fs_look(&database->plan->live, database->paths[i], database->arena, &database->live[i]);
		database->mentioned[i] = now || old;
		if (now)
			*LIST_PUSH(database->arena, database->nodes) = now;
		if (old && old != now)
			*LIST_PUSH(database->arena, database->nodes) = old;
	}
}

static bool is_database(const struct database *database)
{
	static const char magic[] = "SQLite format 3";
	struct contents contents;
	char start[sizeof(magic)];
	OWNED(reader) struct reader reader = {0};

	if (!database->mentioned[MAIN] && database->live[MAIN].kind != FS_FILE)
		return false;
	for (size_t i = MAIN + 1; i < countof(endings); i++)
		if (database->mentioned[i] || database->live[i].kind == FS_FILE)
			return true;
	return intent_of(database->plan, database->nodes.at[0])->shared &&
	       contents_of_file(&database->plan->live, database->paths[MAIN], database->arena, &contents) &&
	       contents_read(&reader, &contents, 0, start, sizeof(start)) && memcmp(start, magic, sizeof(magic)) == 0;
}

static int64_t start_of(const struct undo_plan *plan, const struct node *node)
{
	const struct record *first = node->object->first ? node->object->first : node->object->last;

	return first ? catalog_find(plan->span->catalog, first->step)->started : 0;
}

/* Copies that were taken while a program wrote need not fit each other, nor a side file that came later. */
static void judge_database(const struct database *database, const struct node *acting)
{
	struct undo_plan *plan = database->plan;
	struct intent *intent = intent_of(plan, acting);

	FOR_EACH (node, database->nodes)
		if (intent_of(plan, *node)->firm && intent_acts(intent_of(plan, *node)))
			return;
	for (size_t i = 0; i < countof(endings); i++) {
		const struct fs_state *live = &database->live[i];

		if (live->kind == FS_FILE && plan_check_writer(plan, intent, database->paths[i]))
			intent->where = arena_text(&plan->span->arena, database->paths[i]);
		if (intent->firm || database->mentioned[i] || i == SHARED_MEMORY || !live->size ||
		    live->modified / 1000000 < start_of(plan, acting))
			continue;
		intent_obstruct(intent, OBSTACLE_CONFLICT, "this part of the database has been written since", true);
		intent->where = arena_text(&plan->span->arena, database->paths[i]);
	}
	FOR_EACH (node, database->nodes) {
		const struct intent *part = intent_of(plan, *node);

		if (part->shared)
			intent_obstruct(intent, OBSTACLE_CONFLICT,
			                part->why ? part->why : "another program used the database while the step ran",
			                true);
	}
}

static size_t main_length(const char *path)
{
	size_t length = strlen(path);

	for (size_t i = MAIN + 1; i < countof(endings); i++)
		if (strlen(path_name(path)) > strlen(endings[i]) &&
		    str_eq(path + length - strlen(endings[i]), endings[i]))
			return length - strlen(endings[i]);
	return length;
}

static void bundle_database(struct undo_plan *plan, const struct node *node)
{
	OWNED(arena) struct arena arena = {0};
	struct database database = {plan, &arena};
	const struct intent *intent = intent_of(plan, node);
	const struct record *last = object_left(node->object);
	const char *path = intent->old_path ? intent->old_path : intent->path;

	if (!last || last->state.kind != FS_FILE ||
	    (main_length(path) == strlen(path) && last->state.size % PAGE_GRAIN))
		return;
	path = arena_copy(&arena, path, main_length(path));
	gather(&database, intent->old_path ? node->old_parent : node->parent, path);
	if (!database.nodes.n || !is_database(&database))
		return;

	struct bundle *bundle = new_bundle(plan, arena_format(&arena, "the rest of %s", path_name(path)), true);

	FOR_EACH (part, database.nodes)
		intent_of(plan, *part)->bundle = bundle;
	judge_database(&database, node);
}

static bool holds_file(struct undo_plan *plan, const struct intent *folder, const char *name)
{
	OWNED(arena) struct arena arena = {0};
	struct fs_state state;

	return fs_look(&plan->live, path_join(intent_place(folder), name, &arena), &arena, &state) &&
	       state.kind == FS_FILE;
}

static bool is_store(struct undo_plan *plan, const struct node *folder, const struct intent *intent)
{
	if (strs_has(STRS(".git", ".hg", ".jj", ".svn"), folder->name))
		return true;
	for (size_t i = 0; intent->live.kind == FS_FOLDER && i < countof(store_marks); i++)
		if (holds_file(plan, intent, store_marks[i].name) &&
		    (!store_marks[i].beside || holds_file(plan, intent, store_marks[i].beside)))
			return true;
	return false;
}

/* Parents come first, so each node finds its folder's bundle. */
static void bundle_stores(struct undo_plan *plan, bool old)
{
	const struct tree *tree = &plan->span->tree;
	struct nodes nodes = nodes_by_depth(tree, old, &plan->span->arena);

	FOR_EACH (each, nodes) {
		const struct node *folder = old ? (*each)->old_parent : (*each)->parent;
		struct intent *intent = intent_of(plan, *each);

		if (!folder || folder == &tree->top || intent->bundle)
			continue;
		intent->bundle = intent_of(plan, folder)->bundle;
		if (!intent->bundle && is_store(plan, *each, intent))
			intent->bundle = new_bundle(
			        plan, arena_format(&plan->span->arena, "the rest of %s", (*each)->name), false);
	}
}

static void keep_below(struct undo_plan *plan, const struct node *top)
{
	FOR_EACH (node, plan->span->tree.nodes) {
		struct intent *intent = intent_of(plan, *node);

		if (intent->act == ACT_REMOVE && intent->path &&
		    path_within(intent->path, intent_place(intent_of(plan, top))))
			*intent = (struct intent){.path = intent->path, .live = intent->live};
	}
}

/* A branch or a stash that was made since may need the objects that the steps added, and unneeded ones do no harm. */
static void keep_git_objects(struct undo_plan *plan, const struct node *objects)
{
	const struct node *git = objects->parent;
	const char *path = intent_place(intent_of(plan, git));
	int64_t started = INT64_MAX;

	if (!node_is_home(objects) || !strstr(intent_place(intent_of(plan, objects)), ".git/"))
		return;
	FOR_EACH (step, plan->span->catalog->steps)
		if (table_get(&plan->span->members, step->step, NULL) && step->started < started)
			started = step->started;
	if (plan_holds_newer(plan, git, path, started, NEWER_GIT_STATE))
		keep_below(plan, objects);
}

/* A file that was saved under a new inode is still one file to its owner, also if it has moved. */
static void bundle_versions(struct undo_plan *plan, const struct node *node)
{
	struct intent *intent = intent_of(plan, node), *origin = intent_of(plan, node->object->origin);

	if (intent->act != ACT_REMOVE || origin->act != ACT_RESTORE || intent->bundle || origin->bundle ||
	    str_eq(intent->path, origin->old_path))
		return;
	intent->bundle = origin->bundle = new_bundle(plan, "the file under its other name", false);
}

void plan_bundle(struct undo_plan *plan)
{
	bundle_stores(plan, false);
	bundle_stores(plan, true);
	FOR_EACH (node, plan->span->tree.nodes) {
		const struct intent *intent = intent_of(plan, *node);

		if ((*node)->object && intent_acts(intent) && !(intent->bundle && intent->bundle->indivisible))
			bundle_database(plan, *node);
		if ((*node)->object && (*node)->object->origin)
			bundle_versions(plan, *node);
		if (str_eq((*node)->name, "objects") && intent->live.kind == FS_FOLDER)
			keep_git_objects(plan, *node);
	}
}
