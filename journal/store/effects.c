#include "journal/store/effects.h"

#include "common/os/paths.h"
#include "journal/store/state.h"
#include "rules/lists.h"

/* What was at each path, and what is. */
struct sides {
	struct table before, after;
	const char **old_paths, **paths; /* by a node's index */
	bool *had_child, *has_child;
};

static const struct fs_state *state_before(const struct node *node)
{
	return node && node->object && node->object->first ? &node->object->first->state : NULL;
}

static const struct fs_state *state_after(const struct node *node)
{
	if (!node || !node->object || !node->object->last)
		return NULL;
	return &object_left(node->object)->state;
}

static bool is_folder(const struct fs_state *state)
{
	return !state || state->kind == FS_FOLDER;
}

static int64_t size_of(const struct fs_state *state)
{
	return state && state->kind == FS_FILE ? state->size : -1;
}

bool object_differs(const struct object *object)
{
	if (!object || !object->first || !(object->written || object->restyled))
		return false;
	if (!object->after || object->altered || (object->restyled && !object->after->state.xattrs.at))
		return true;

	struct fs_state before = object_before(object);

	return !state_same_version(&before, &object->after->state) ||
	       !state_same_attributes(&before, &object->after->state) ||
	       (before.kind != FS_FILE && before.modified != object->after->state.modified);
}

static void add(struct effects *effects, struct arena *arena, enum effect_kind kind, const struct sides *sides,
                const struct node *before, const struct node *after)
{
	const struct node *node = after ? after : before;
	bool folder = is_folder(after ? state_after(after) : state_before(before));

	*LIST_PUSH(arena, *effects) = (struct effect){
	        .file = {.kind = kind,
	                 .path = after ? sides->paths[after->index] : sides->old_paths[before->index],
	                 .from = kind == EFFECT_MOVED ? sides->old_paths[before->index] : NULL,
	                 .folder = folder,
	                 .old_size = size_of(state_before(before)),
	                 .new_size = after && after->object && after->object->after ? size_of(state_after(after)) : -1},
	        .before = before,
	        .after = after,
	        .implied = folder && kind != EFFECT_MOVED && is_folder(state_before(before)) &&
	                   (after ? sides->has_child : sides->had_child)[node->index],
	};
}

static void find_sides(const struct tree *tree, struct arena *arena, struct sides *sides)
{
	sides->old_paths = arena_alloc(arena, tree->nodes.n * sizeof(char *));
	sides->paths = arena_alloc(arena, tree->nodes.n * sizeof(char *));
	sides->had_child = arena_alloc(arena, tree->nodes.n);
	sides->has_child = arena_alloc(arena, tree->nodes.n);
	FOR_EACH (each, tree->nodes) {
		struct node *node = *each;

		if (!node_is_affected(node))
			continue;
		if ((sides->old_paths[node->index] = node_old_path(tree, node, arena))) {
			table_set(&sides->before, 0, sides->old_paths[node->index], node);
			sides->had_child[node->old_parent->index] |= !node_is_home(node);
		}
		if ((sides->paths[node->index] = node_path(tree, node, arena))) {
			table_set(&sides->after, 0, sides->paths[node->index], node);
			sides->has_child[node->parent->index] |= !node_is_home(node);
		}
	}
}

/* A file is said to move only between paths that nothing else fills; `mv a b` over an old b is the
 * end of a and a change to b. A folder's move stands for all below it, and so always counts. */
static bool has_moved(const struct sides *sides, const struct node *node)
{
	const char *from = sides->old_paths[node->index], *to = sides->paths[node->index];

	return from && to && !str_eq(from, to) &&
	       (is_folder(state_before(node)) ||
	        (!table_get(&sides->after, 0, from) && !table_get(&sides->before, 0, to)));
}

static const struct node *unless_moved(const struct sides *sides, const struct node *node)
{
	return node && !has_moved(sides, node) ? node : NULL;
}

static void add_effects(const struct sides *sides, const struct node *node, struct arena *arena,
                        struct effects *effects)
{
	const char *from = sides->old_paths[node->index], *to = sides->paths[node->index];

	if (has_moved(sides, node)) {
		add(effects, arena, EFFECT_MOVED, sides, node, node);
		return;
	}
	if (from && !unless_moved(sides, table_get(&sides->after, 0, from)))
		add(effects, arena, EFFECT_REMOVED, sides, node, NULL);
	if (!to)
		return;

	const struct node *before = unless_moved(sides, table_get(&sides->before, 0, to));

	if (!before)
		add(effects, arena, EFFECT_ADDED, sides, NULL, node);
	else if (before->object != node->object || object_differs(node->object))
		add(effects, arena, EFFECT_CHANGED, sides, before, node);
}

struct effects effects_of(const struct tree *tree, struct arena *arena)
{
	struct sides sides = {0};
	struct effects effects = {0};

	find_sides(tree, arena, &sides);
	FOR_EACH (node, tree->nodes)
		add_effects(&sides, *node, arena, &effects);
	table_release(&sides.before);
	table_release(&sides.after);
	return effects;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct effect *)a)->file.path, ((const struct effect *)b)->file.path);
}

void effects_sort(struct effects effects)
{
	LIST_SORT(effects, by_path);
}

static bool is_precious(const struct node *node)
{
	return node && node->object->precious;
}

void effects_count(struct effects effects, struct step_info *step)
{
	step->added = step->changed = step->removed = 0;
	step->rebuildable = effects.n > 0;
	FOR_EACH (effect, effects) {
		enum effect_kind kind = effect->file.kind;

		if (is_precious(effect->before) || is_precious(effect->after))
			step->rebuildable = false;
		if (!effect->implied)
			++*(kind == EFFECT_ADDED     ? &step->added
			    : kind == EFFECT_REMOVED ? &step->removed
			                             : &step->changed);
	}
	if (effects.n && !step->added && !step->removed && !step->changed)
		step->changed = 1;
}

const char *effects_reach(struct effects effects, struct arena *arena)
{
	const char *reach = effects.n ? effects.at[0].file.path : NULL;

	FOR_EACH (effect, effects)
		while (reach && !(path_within(effect->file.path, reach) &&
		                  (!effect->file.from || path_within(effect->file.from, reach))))
			reach = path_parent(reach, arena);
	return arena_text(arena, reach);
}

bool path_chosen(const char *path, struct strs paths)
{
	return paths.n == 0 || (path && path_within_any(path, paths));
}

bool effect_within(const struct effect *effect, struct strs paths)
{
	return path_chosen(effect->file.path, paths) || path_chosen(effect->file.from, paths);
}

bool effect_carries(const struct effect *effect, struct strs paths)
{
	const struct file_effect *file = &effect->file;

	FOR_EACH (path, paths)
		if (file->folder && file->from && (path_within(*path, file->from) || path_within(*path, file->path)))
			return true;
	return false;
}

bool effect_is_gits(const struct effect *effect)
{
	return strstr(effect->file.path, "/.git/");
}

int64_t effects_list(struct effects effects, struct strs paths, size_t max, struct arena *arena,
                     struct file_effect_list *files)
{
	int64_t more = 0;

	for (int late = 0; late < 2; late++) {
		FOR_EACH (effect, effects) {
			bool drowns =
			        effect_is_gits(effect) || !(is_precious(effect->before) || is_precious(effect->after));

			if (drowns != late || effect->implied ||
			    !(effect_within(effect, paths) || effect_carries(effect, paths)))
				continue;
			if (files->n < max)
				MSG_COPY(file_effect, LIST_PUSH(arena, *files), &effect->file, arena);
			else
				more++;
		}
	}
	return more;
}
