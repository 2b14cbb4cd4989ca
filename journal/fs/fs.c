/* What of fs.h is the same on every system. */
#include "journal/fs/fs.h"

void cursor_release(struct cursor *cursor)
{
	if (cursor->folder.n)
		handle_release(&cursor->dir);
	buf_release(&cursor->folder);
	*cursor = (struct cursor){0};
}

bool fs_look(struct cursor *cursor, const char *path, struct arena *arena, struct fs_state *state)
{
	struct spot spot;
	struct err err;

	*state = (struct fs_state){FS_NONE};
	return fs_reach(cursor, path, &spot, &err) ? fs_stat(spot, arena, state) : err.code == ERR_NOT_FOUND;
}
