/* Copies of the guarded files that a command has removed. Git and tar replace a file by removing it first, so a refusal
 * of the new one would leave neither. */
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

void guard_keep(struct guard *guard, const char *path)
{
	OWNED(buf) struct buf text = {0};
	struct stat st;

	if (lstat(path, &st) < 0 ||
	    !(S_ISLNK(st.st_mode) ? read_link(path, &text)
	                          : file_read(path, KEPT_MAX_BYTES - guard->kept_bytes, &text, IGNORED)))
		return;

	struct kept_file *kept = arena_alloc(&guard->arena, sizeof(*kept));

	*kept = (struct kept_file){
	        {arena_copy(&guard->arena, buf_text(&text), text.n), text.n}, st.st_mode, st.st_mtim};
	guard->kept_bytes += (int64_t)text.n;
	table_set(&guard->kept, 0, arena_text(&guard->arena, path), kept);
}

const struct kept_file *guard_kept(const struct guard *guard, const char *path)
{
	return table_get(&guard->kept, 0, path);
}

int kept_file_make(const struct kept_file *kept, struct spot spot)
{
	if (S_ISLNK(kept->mode))
		return symlinkat(kept->text.at, (int)spot.dir, spot.name);

	OWNED(fd) int file = openat((int)spot.dir, spot.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return -1;
	handle_write(file, kept->text, IGNORED);
	fchmod(file, kept->mode & ACCESSPERMS);
	futimens(file, (struct timespec[]){kept->modified, kept->modified});
	return 0;
}
