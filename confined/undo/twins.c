#include "confined/undo/twins.h"

#include "rules/lists.h"

#define WALK_MAX_ENTRIES 1000000

void twins_release(struct twins *twins)
{
	table_release(&twins->paths);
	cursor_release(&twins->cursor);
	arena_release(&twins->arena);
}

static bool may_live_on(const struct object *object)
{
	return object && object->first && object->first->state.kind == FS_FILE && object->first->state.links > 1 &&
	       !(object->last->kind == RECORD_REMOVE && object->last->state.links == 1) &&
	       !(object->last->flags & RECORD_LINKED);
}

static void walk(struct twins *twins, struct spot spot, int depth)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};
	struct fs_state state;

	if (++twins->visited > WALK_MAX_ENTRIES || !fs_stat(spot, &arena, &state))
		return;

	int64_t id = tree_identity(twins->tree, state.id);

	if (state.kind == FS_FILE && str_eq(table_get(&twins->paths, id, NULL), ""))
		table_set(&twins->paths, id, NULL, arena_text(&twins->arena, spot.path));
	if (state.kind == FS_FOLDER && depth < FS_MAX_DEPTH && !str_eq(spot.path, twins->journal) &&
	    fs_open_folder(spot, &folder, IGNORED))
		fs_list(folder, &arena, &names, IGNORED);
	FOR_EACH (name, names)
		walk(twins, (struct spot){folder, *name, path_join(spot.path, *name, &arena)}, depth + 1);
}

/* An empty path marks those that are sought. */
static void search(struct twins *twins)
{
	struct spot spot;

	twins->visited = 1;
	FOR_EACH (node, twins->tree->nodes)
		if (may_live_on((*node)->object))
			table_set(&twins->paths, tree_identity(twins->tree, (*node)->object->first->state.id), NULL,
			          arena_text(&twins->arena, ""));
	FOR_EACH (root, twins->roots)
		if (fs_find(&twins->cursor, *root, &spot))
			walk(twins, spot, 0);
}

const char *twins_find(struct twins *twins, const struct object *object, struct fs_state *now)
{
	if (!may_live_on(object))
		return NULL;
	if (!twins->visited)
		search(twins);

	const char *path = table_get(&twins->paths, tree_identity(twins->tree, object->first->state.id), NULL);

	cursor_release(&twins->cursor);

	bool seen = !str_empty(path) && fs_look(&twins->cursor, path, &twins->arena, now);

	cursor_release(&twins->cursor);
	return seen ? path : NULL;
}
