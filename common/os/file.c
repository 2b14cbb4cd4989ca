/* What files have in common on every system. */
#include "common/os/file.h"

#include <inttypes.h>

/* The size is only a hint: a file may grow, and those in /proc claim to be empty. */
bool handle_read_all(os_handle file, int64_t expected, int64_t max, struct buf *out, struct err *err)
{
	for (int64_t total = 0; expected <= max && total <= max;) {
		size_t room = (size_t)(expected > total ? expected - total + 4 * KIB : 4 * KIB);
		int64_t n = handle_read(file, buf_reserve(out, room), room, err);

		buf_commit(out, n > 0 ? (size_t)n : 0);
		if (n <= 0)
			return n == 0;
		total += n;
	}
	return err_set(err, ERR_LIMIT, "larger than the limit of %" PRId64 " bytes", max);
}

static bool replace(const char *path, struct bytes contents, bool synced, struct err *err)
{
	char suffix[9];

	random_hex(suffix, sizeof(suffix));

	OWNED(mem) char *draft = xformat("%s.%s", path, suffix);
	OWNED(handle) os_handle file = NO_HANDLE;
	bool written = file_open(draft, FILE_CREATE_NEW, &file, err) && handle_write(file, contents, err) &&
	               (!synced || file_sync(file, err));

	handle_release(&file);
	if (written && file_rename(draft, path, err))
		return !synced || file_sync_name(path, err);
	file_remove(draft, IGNORED);
	return err_context(err, "%s", path);
}

bool file_replace(const char *path, struct bytes contents, struct err *err)
{
	return replace(path, contents, true, err);
}

bool file_replace_unsynced(const char *path, struct bytes contents, struct err *err)
{
	return replace(path, contents, false, err);
}

bool folder_make(const char *path, struct err *err)
{
	const char *slash = strrchr(path, '/');

	if (folder_make_one(path))
		return true;
	if (slash && slash != path && os_last_error(NULL, 0) == ERR_NOT_FOUND) {
		OWNED(mem) char *parent = xformat("%.*s", (int)(slash - path), path);

		if (!folder_make(parent, err))
			return false;
	}
	return folder_make_one(path) || err_system(err, "cannot make the folder %s", path);
}

bool folder_list(const char *path, struct arena *arena, struct strs *names, struct err *err)
{
	struct folder_entries entries = {0};
	bool whole = folder_read(path, arena, &entries, err);

	FOR_EACH (entry, entries)
		strs_add(arena, names, entry->name);
	return whole;
}

struct strs folder_names(const char *path, struct arena *arena)
{
	struct strs names = {0};

	folder_list(path, arena, &names, IGNORED);
	return names;
}

bool file_lock(const char *path, bool wait, os_handle *lock, struct err *err)
{
	if (!file_open(path, FILE_UPDATE, lock, err))
		return false;
	if (handle_lock(*lock, wait))
		return true;
	handle_release(lock);
	return err_system(err, "cannot lock %s", path);
}
