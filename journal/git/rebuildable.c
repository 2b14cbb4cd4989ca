#include "journal/git/rebuildable.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "journal/fs/fs.h"
#include "rules/lists.h"

void rebuildable_release(struct rebuildable *all)
{
	table_release(&all->folders);
	arena_release(&all->arena);
	*all = (struct rebuildable){all->spec};
}

static const char *pin_path(const char *journals, int64_t id, struct arena *arena)
{
	return arena_format(arena, "%s/pins/%016" PRIx64, journals, (uint64_t)id);
}

static bool has_pin(const char *journals, int64_t id)
{
	OWNED(arena) struct arena arena = {0};

	return file_info(pin_path(journals, id, &arena)).kind != FILE_MISSING;
}

static bool add_pin(const char *journals, int64_t id, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle file = NO_HANDLE;
	const char *path = pin_path(journals, id, &arena);

	return has_pin(journals, id) ||
	       (folder_make(path_parent(path, &arena), err) && file_open(path, FILE_APPEND, &file, err));
}

/* 0 if no folder is there. */
static int64_t folder_id(const char *path)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(cursor) struct cursor cursor = {0};
	struct fs_state state;

	return fs_look(&cursor, path, &arena, &state) && state.kind == FS_FOLDER ? state.id : 0;
}

bool rebuildable_pin(struct rebuildable *all, struct folder *folder, const char *path, struct err *err)
{
	if (folder && (folder->pinned || folder->worth == WORTH_DECLARED))
		return true;

	int64_t id = folder_id(path);

	if (id && !add_pin(all->spec->journals, id, err)) {
		err->code = ERR_LIMIT;
		return err_context(err, "cannot note that %s is not rebuildable", path);
	}
	if (id && folder) {
		folder->pinned = true;
		folder->worth = WORTH_PRECIOUS;
	}
	return true;
}

void rebuildable_pass_pin(const char *journals, int64_t was, int64_t id)
{
	if (has_pin(journals, was))
		add_pin(journals, id, IGNORED);
}

static const struct repository *repository_at(struct rebuildable *all, const char *top)
{
	FOR_EACH (repository, all->repositories)
		if (str_eq(repository->top, top))
			return repository;

	struct repository *added = LIST_PUSH(&all->arena, all->repositories);

	*added = repository_read(arena_text(&all->arena, top), &all->arena);
	return added;
}

/* A checkout inside a rebuildable folder may hold work that is nowhere else. */
enum worth rebuildable_judge(struct rebuildable *all, const struct folder *parent, const char *path)
{
	OWNED(arena) struct arena arena = {0};

	if (parent->worth >= WORTH_SPARE)
		return repository_starts_at(path) ? WORTH_PRECIOUS : parent->worth;

	bool declared = strs_has(all->spec->rebuildable, path_name(path));
	bool found = declared || evidence_found(all->signs, path);

	if (!found && !evidence_spells_out(all->signs, path_name(path)))
		return WORTH_PRECIOUS;

	const char *top = repository_top(path, &arena);

	if (str_eq(top, path) || (!found && !(top && repository_ignores(top, path))) ||
	    (top && repository_tracks(repository_at(all, top), path)))
		return WORTH_PRECIOUS;
	if (declared)
		return WORTH_DECLARED;
	return all->spec->journals && has_pin(all->spec->journals, folder_id(path)) ? WORTH_PRECIOUS : WORTH_SPARE;
}

struct folder *rebuildable_known(const struct rebuildable *all, const struct folder *parent, const char *name)
{
	return table_get(&all->folders, (int64_t)(intptr_t)parent, name);
}

static void set_known(struct rebuildable *all, const struct folder *parent, const char *name, struct folder *folder)
{
	table_set(&all->folders, (int64_t)(intptr_t)parent, name, folder);
}

struct folder *rebuildable_put(struct rebuildable *all, struct folder *folder, struct folder *parent, const char *name)
{
	struct folder *occupant = parent ? rebuildable_known(all, parent, name) : NULL;

	if (occupant && occupant != folder)
		occupant->parent = NULL;
	if (!folder)
		folder = arena_alloc(&all->arena, sizeof(*folder));
	if (folder->parent)
		set_known(all, folder->parent, folder->name, NULL);
	folder->parent = parent;
	if (parent) {
		folder->name = arena_text(&all->arena, name);
		set_known(all, parent, folder->name, folder);
	}
	return folder;
}

static struct folder *root_of(struct rebuildable *all, const char *path)
{
	const char *longest = NULL;

	FOR_EACH (root, all->spec->roots)
		if (path_within(path, *root) && (!longest || strlen(*root) > strlen(longest)))
			longest = *root;
	if (!longest)
		return NULL;
	if (!all->signs.n)
		all->signs = evidence_signs(&all->arena);

	struct folder *root = rebuildable_known(all, NULL, longest);

	if (!root) {
		root = arena_alloc(&all->arena, sizeof(*root));
		*root = (struct folder){.name = arena_text(&all->arena, longest), .root = true};
		set_known(all, NULL, root->name, root);
	}
	return root;
}

/* Goes down `path`, to its end or only to the folder that it is in. */
static struct folder *descend(struct rebuildable *all, const char *path, bool to_end)
{
	OWNED(mem) char *copy = xformat("%s%s", path, to_end ? "/" : "");
	struct folder *folder = root_of(all, path);

	if (!folder || str_eq(path, folder->name))
		return to_end ? folder : NULL;

	char *name = copy + strlen(folder->name);

	name += *name == '/';
	for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		struct folder *parent = folder;

		*slash = '\0';
		if (!(folder = rebuildable_known(all, parent, name))) {
			folder = rebuildable_put(all, NULL, parent, name);
			folder->worth = rebuildable_judge(all, parent, copy);
		}
		*slash = '/';
	}
	return folder;
}

struct folder *rebuildable_folder(struct rebuildable *all, const char *path)
{
	return descend(all, path, true);
}

struct folder *rebuildable_parent(struct rebuildable *all, const char *path)
{
	return descend(all, path, false);
}

bool rebuildable_above(struct rebuildable *all, const char *path)
{
	const struct folder *parent = rebuildable_parent(all, path);

	return parent && parent->worth >= WORTH_SPARE;
}

/* Most entries are files, so the disk is asked only where the name or an earlier answer suggests a folder. */
bool rebuildable_entry(struct rebuildable *all, const char *path, const char *from)
{
	const struct folder *parent = rebuildable_parent(all, path);
	const char *name = path_name(path);

	if (!parent || parent->worth >= WORTH_SPARE)
		return parent != NULL;
	return (rebuildable_known(all, parent, name) || evidence_spells_out(all->signs, name) ||
	        strs_has(all->spec->rebuildable, name)) &&
	       file_info(from).kind == FILE_FOLDER && rebuildable_folder(all, path)->worth >= WORTH_SPARE;
}
