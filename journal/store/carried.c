/* A listing has each entry's path and then its link's target, or nothing; each ends with a NUL. */
#include "journal/store/carried.h"

#include "rules/lists.h"

#define MAX_ENTRIES 5000

static bool pack_below(struct spot at, size_t skip, int depth, size_t *entries, struct buf *out)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};
	struct fs_state state;

	if (depth == FS_MAX_DEPTH || !fs_open_folder(at, &folder, IGNORED) ||
	    !fs_list(folder, &arena, &names, IGNORED) || (*entries += names.n) > MAX_ENTRIES)
		return false;
	strs_sort(names);
	FOR_EACH (name, names) {
		struct spot spot = {folder, *name, path_join(at.path, *name, &arena)};

		if (!fs_stat(spot, &arena, &state) ||
		    (state.kind == FS_FOLDER && !pack_below(spot, skip, depth + 1, entries, out)))
			return false;
		if (state.kind == FS_FILE || state.kind == FS_LINK)
			buf_printf(out, "%s%c%s%c", spot.path + skip, '\0', state.target ? state.target : "", '\0');
	}
	return true;
}

bool carried_pack(struct spot folder, struct buf *out)
{
	return pack_below(folder, strlen(folder.path) + 1, 0, &(size_t){0}, out);
}

static const char *take_text(struct bytes *rest)
{
	const char *text = rest->at, *end = rest->n ? memchr(text, '\0', rest->n) : NULL;

	if (end)
		*rest = (struct bytes){end + 1, rest->n - (size_t)(end + 1 - text)};
	return end ? text : NULL;
}

bool carried_next(struct bytes *rest, const char **path, const char **target)
{
	if (!(*path = take_text(rest)) || !(*target = take_text(rest)))
		return false;
	*target = **target ? *target : NULL;
	return true;
}
