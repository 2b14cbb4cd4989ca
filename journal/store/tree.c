#include "journal/store/tree.h"

#include "journal/store/state.h"

#define ALIAS_MAX_HOPS 4096

struct node *tree_child(const struct tree *tree, const struct node *parent, const char *name)
{
	return table_get(&tree->by_name, node_key(parent), name);
}

struct node *tree_old_child(const struct tree *tree, const struct node *parent, const char *name)
{
	return table_get(&tree->by_old_name, node_key(parent), name);
}

int64_t tree_identity(const struct tree *tree, int64_t id)
{
	for (int hops = 0; hops < ALIAS_MAX_HOPS && table_number(&tree->aliases, id); hops++)
		id = table_number(&tree->aliases, id);
	return id;
}

static int64_t stamp_of(int64_t size, int64_t modified)
{
	return (int64_t)((uint64_t)size * 0x9e3779b97f4a7c15 + (uint64_t)modified);
}

static struct fs_state with_old_time(const struct tree *tree, struct fs_state state)
{
	const struct record *retiming;

	for (int hops = 0; hops < ALIAS_MAX_HOPS &&
	                   (retiming = table_get(&tree->old_times, stamp_of(state.size, state.modified), NULL));
	     hops++)
		state.modified = retiming->was;
	return state;
}

bool tree_same_version(const struct tree *tree, const struct fs_state *a, const struct fs_state *b)
{
	struct fs_state first = with_old_time(tree, *a), second = with_old_time(tree, *b);

	return state_same_version(&first, &second);
}

void tree_alias(struct tree *tree, const struct record *record)
{
	if (record->kind == RECORD_TALLY && record->flags & RECORD_OPEN)
		table_set_number(&tree->held_on, record->was, 1);
	if (record->kind == RECORD_RETIMED && record->was != record->state.modified)
		table_set(&tree->old_times, stamp_of(record->state.size, record->state.modified), NULL, (void *)record);
	if (record->kind == RECORD_ALIAS && tree_identity(tree, record->was) != tree_identity(tree, record->state.id))
		table_set_number(&tree->aliases, tree_identity(tree, record->state.id), record->was);
}

void tree_put(struct tree *tree, struct node *node, struct node *parent, const char *name)
{
	struct node *occupant = parent ? tree_child(tree, parent, name) : NULL;

	if (node->parent)
		table_set(&tree->by_name, node_key(node->parent), node->name, NULL);
	if (occupant)
		occupant->parent = NULL;
	node->parent = parent;
	if (parent) {
		node->name = name;
		table_set(&tree->by_name, node_key(parent), name, node);
	}
}

bool node_is_home(const struct node *node)
{
	return node->parent && node->parent == node->old_parent && str_eq(node->name, node->old_name);
}

bool node_is_affected(const struct node *node)
{
	return node->touched || (node->object && (node->object->written || node->object->restyled));
}

static const char *path_of(const struct tree *tree, const struct node *node, bool old, struct arena *arena)
{
	size_t n = 0;

	for (const struct node *up = node; up != &tree->top; up = old ? up->old_parent : up->parent) {
		if (!up || !(old ? up->old_parent : up->parent))
			return NULL;
		n += strlen(old ? up->old_name : up->name) + 1;
	}

	char *path = arena_alloc(arena, n + 1);

	for (const struct node *up = node; up != &tree->top; up = old ? up->old_parent : up->parent) {
		const char *name = old ? up->old_name : up->name;
		size_t length = strlen(name);

		path[--n] = up == node ? '\0' : '/';
		n -= length;
		memcpy(path + n, name, length); /* NOLINT(bugprone-not-null-terminated-result): built from the end */
	}
	return path;
}

const char *node_path(const struct tree *tree, const struct node *node, struct arena *arena)
{
	return path_of(tree, node, false, arena);
}

const char *node_old_path(const struct tree *tree, const struct node *node, struct arena *arena)
{
	return path_of(tree, node, true, arena);
}

struct fs_state object_before(const struct object *object)
{
	struct fs_state state = object->first->state;

	state.xattrs = object->xattrs;
	return state;
}

const struct record *object_left(const struct object *object)
{
	return object->after ? object->after : object->last;
}

bool object_is_contested(const struct object *object)
{
	while (object && !object->contested)
		object = object->previous;
	return object != NULL;
}

void tree_release(struct tree *tree)
{
	table_release(&tree->by_name);
	table_release(&tree->by_old_name);
	table_release(&tree->objects);
	table_release(&tree->gone);
	table_release(&tree->vacated);
	table_release(&tree->opened);
	table_release(&tree->last_seqs);
	table_release(&tree->held_on);
	table_release(&tree->old_times);
	table_release(&tree->aliases);
	arena_release(&tree->arena);
}
