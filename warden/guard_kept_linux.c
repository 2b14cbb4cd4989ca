/* Copies of what a command has removed. Git and tar replace a file by removing it first, so a refusal of the new one
 * would leave neither. */
#include <limits.h>

#include "common/os/descriptor.h"
#include "warden/guard_state.h"

#define KEPT_MAX_BYTES (16 * MIB)

static bool read_link(const char *path, struct buf *text)
{
	ssize_t n = readlink(path, buf_reserve(text, PATH_MAX), PATH_MAX);

	if (n > 0)
		buf_commit(text, (size_t)n);
	return n > 0;
}

struct kept_file *kept_read(const char *path, int64_t *room, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};
	struct stat st;

	if (*room <= 0 || lstat(path, &st) < 0 ||
	    !(S_ISDIR(st.st_mode) ||
	      (S_ISLNK(st.st_mode) ? read_link(path, &text) : file_read(path, *room, &text, IGNORED))))
		return NULL;

	struct kept_file *kept = arena_alloc(arena, sizeof(*kept));

	*kept = (struct kept_file){{arena_copy(arena, buf_text(&text), text.n), text.n}, st.st_mode, st.st_mtim};
	*room -= (int64_t)(text.n + strlen(path) + sizeof(*kept));
	return kept;
}

void guard_keep(struct guard *guard, const char *path, enum guarded_kind kind)
{
	int64_t room = KEPT_MAX_BYTES - guard->kept_bytes;
	struct kept_file *kept = kept_read(path, &room, &guard->arena);

	if (!kept)
		return;
	kept->kind = kind;
	guard->kept_bytes = KEPT_MAX_BYTES - room;
	table_set(&guard->kept, 0, arena_text(&guard->arena, path), kept);
}

/* What was an editor's file must not come back as a hook, in what has since been made a git folder. */
const struct kept_file *guard_kept(struct guard *guard, const char *path)
{
	const struct kept_file *kept = table_get(&guard->kept, 0, path);

	return kept && kept->kind == guard_kind(guard, path) ? kept : NULL;
}

static bool make(const struct kept_file *kept, struct spot spot)
{
	if (S_ISLNK(kept->mode))
		return symlinkat(kept->text.at, (int)spot.dir, spot.name) == 0;
	if (S_ISDIR(kept->mode)) {
		bool made = mkdirat((int)spot.dir, spot.name, 0700) == 0;

		if (made)
			fs_set_mode(spot, kept->mode & ALLPERMS, IGNORED);
		return made;
	}

	OWNED(fd) int file = openat((int)spot.dir, spot.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return false;
	handle_write(file, kept->text, IGNORED);
	fchmod(file, kept->mode & ACCESSPERMS);
	futimens(file, (struct timespec[]){kept->modified, kept->modified});
	return true;
}

struct change kept_creation(const struct kept_file *kept, struct spot spot)
{
	return (struct change){
	        CHANGE_CREATE, spot, {-1}, S_ISLNK(kept->mode) ? kept->text.at : NULL, S_ISDIR(kept->mode)};
}

void kept_put_back(const struct kept_file *kept, struct spot spot, struct capture *capture)
{
	struct change change = kept_creation(kept, spot);

	if (file_info(spot.path).kind == FILE_MISSING && capture_before(capture, &change, true, IGNORED))
		capture_after(capture, &change, make(kept, spot));
}
