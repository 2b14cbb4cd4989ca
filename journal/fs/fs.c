/* What of fs.h is the same on every system. */
#include "journal/fs/fs.h"

void cursor_release(struct cursor *cursor)
{
	if (cursor->folder.n)
		handle_release(&cursor->dir);
	buf_release(&cursor->folder);
	*cursor = (struct cursor){0};
}

bool fs_find(struct cursor *cursor, const char *path, struct spot *spot)
{
	return path && fs_reach(cursor, path, spot, IGNORED);
}

bool fs_read_path(struct cursor *cursor, const char *path, os_handle *file)
{
	struct spot spot;

	return fs_find(cursor, path, &spot) && fs_open(spot, FS_READ, file, IGNORED);
}

bool fs_list_path(struct cursor *cursor, const char *path, struct arena *arena, struct strs *names)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	struct spot spot;

	return fs_find(cursor, path, &spot) && fs_open_folder(spot, &folder, IGNORED) &&
	       fs_list(folder, arena, names, IGNORED);
}

bool fs_look(struct cursor *cursor, const char *path, struct arena *arena, struct fs_state *state)
{
	struct spot spot;
	struct err err;

	*state = (struct fs_state){FS_NONE};
	return fs_reach(cursor, path, &spot, &err) ? fs_stat(spot, arena, state) : err.code == ERR_NOT_FOUND;
}
