#include "warden/farm.h"

#include <limits.h>

#include "common/os/file.h"
#include "journal/fs/fs.h"
#include "rules/lists.h"
#include "warden/resolve.h"

#define FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define MAX_DEPTH 32

/* A folder of the farm, and the user's that it stands for. */
struct pair {
	int own;
	const char *users;
	int depth;
};

static struct folder_entries entries_of(int folder, struct arena *arena)
{
	struct folder_entries entries = {0};

	if (folder >= 0)
		folder_read(fd_path(folder).text, arena, &entries, IGNORED);
	return entries;
}

static bool is_lent(int folder, const char *name, const char *users)
{
	char text[PATH_MAX];
	ssize_t n = readlinkat(folder, name, text, sizeof(text));

	return n == (ssize_t)strlen(users) && memcmp(text, users, (size_t)n) == 0;
}

static const char *draft_name(struct arena *arena)
{
	char suffix[17];

	random_hex(suffix, sizeof(suffix));
	return arena_format(arena, ".draft-%s", suffix);
}

static bool copy_to(const struct farm *farm, const char *users, int folder, const char *name)
{
	OWNED(fd) int from = open_exactly(users, O_RDONLY | O_NONBLOCK);
	const char *draft = draft_name(farm->arena);
	struct stat info;

	if (farm->screened || from < 0 || fstat(from, &info) != 0 || !S_ISREG(info.st_mode))
		return false;
	OWNED(fd) int to = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode & ACCESSPERMS);

	if (to >= 0 && (fs_clone(from, to) || fs_copy(from, to, IGNORED)) && renameat(folder, draft, folder, name) == 0)
		return true;
	unlinkat(folder, draft, 0);
	return false;
}

static bool ensure_copy(const struct farm *farm, const char *users, int folder, const char *name)
{
	return faccessat(folder, name, F_OK, 0) == 0 || copy_to(farm, users, folder, name);
}

static void add_entries(const struct farm *farm, struct pair pair, int users)
{
	OWNED(arena) struct arena arena = {0};
	struct folder_entries entries = entries_of(users, &arena);
	bool copies = farm->copies && pair.depth > farm->depth;

	FOR_EACH (entry, entries) {
		const char *path = path_join(pair.users, entry->name, &arena);

		if (pair.depth == 0 && str_eq(entry->name, farm->omitted))
			continue;
		if (entry->kind == FILE_FOLDER && (copies || pair.depth < farm->depth))
			mkdirat(pair.own, entry->name, 0700);
		else if (copies)
			ensure_copy(farm, path, pair.own, entry->name);
		else if (symlinkat(path, pair.own, entry->name) != 0 && errno != EEXIST)
			return;
	}
}

/* Only a folder of the user's that has changed `since` can have gained or lost an entry. */
static void refresh(const struct farm *farm, struct pair pair, time_t since, bool above_changed)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(fd) int users = farm->open ? open_exactly(pair.users, FOLDER) : -1;
	struct stat info;
	bool changed = users < 0 || fstat(users, &info) != 0 ? above_changed : info.st_ctime >= since;

	if (users < 0 && !changed)
		return;
	if (changed)
		add_entries(farm, pair, users);

	struct folder_entries entries = entries_of(pair.own, &arena);

	FOR_EACH (entry, entries) {
		if (entry->kind == FILE_FOLDER && pair.depth < MAX_DEPTH) {
			OWNED(fd) int own = openat(pair.own, entry->name, FOLDER);

			refresh(farm, (struct pair){own, path_join(pair.users, entry->name, &arena), pair.depth + 1},
			        since, changed);
		} else if (entry->kind == FILE_LINK && changed &&
		           fstatat(users, entry->name, &info, AT_SYMLINK_NOFOLLOW) != 0 &&
		           is_lent(pair.own, entry->name, path_join(pair.users, entry->name, &arena))) {
			unlinkat(pair.own, entry->name, 0);
		}
	}
}

static int make_folder(const struct farm *farm, const char *path)
{
	int folder = open_exactly(path, FOLDER);

	if (folder != -ENOENT || str_eq(path, farm->base))
		return folder;
	OWNED(fd) int above = make_folder(farm, path_parent(path, farm->arena));

	mkdirat(above, path_name(path), 0700);
	return openat(above, path_name(path), FOLDER);
}

/* An empty file beside the farm has the time of its last refresh. */
void farm_refresh(const struct farm *farm)
{
	const char *stamp = arena_format(farm->arena, "%s.lent", farm->own);
	struct file_info last = file_info(stamp);
	bool lends = farm->open && file_info(farm->users).kind == FILE_FOLDER;

	if (!lends && last.kind == FILE_MISSING)
		return;

	bool fresh = file_info(farm->own).kind == FILE_MISSING;
	OWNED(fd) int own = make_folder(farm, farm->own);
	OWNED(fd) int above = make_folder(farm, path_parent(farm->own, farm->arena));

	unlinkat(above, path_name(stamp), 0);
	if (lends)
		mknodat(above, path_name(stamp), S_IFREG | 0600, 0);
	refresh(farm, (struct pair){own, farm->users}, fresh ? 0 : last.modified_ms / 1000 - 1, true);
}

bool farm_copy(const struct farm *farm, const char *path)
{
	OWNED(fd) int folder = make_folder(farm, path_parent(path_join(farm->own, path, farm->arena), farm->arena));

	return ensure_copy(farm, path_join(farm->users, path, farm->arena), folder, path_name(path));
}

/* Where the file system can exchange two names, no reader finds the entry missing meanwhile. */
static bool replace_link(const struct farm *farm, int folder, const char *name, const char *users)
{
	OWNED(fd) int source = open_exactly(users, FOLDER);
	const char *draft = draft_name(farm->arena);

	if (source < 0)
		return copy_to(farm, users, folder, name);
	OWNED(fd) int made = mkdirat(folder, draft, 0700) == 0 ? openat(folder, draft, FOLDER) : -1;

	if (made < 0)
		return false;
	refresh(farm, (struct pair){made, users, farm->depth + 1}, 0, true);
	if (renameat2(folder, draft, folder, name, RENAME_EXCHANGE) == 0)
		return unlinkat(folder, draft, 0) == 0;
	return unlinkat(folder, name, 0) == 0 && renameat(folder, draft, folder, name) == 0;
}

bool farm_split(const struct farm *farm, const char *path)
{
	int folder = open_exactly(farm->own, FOLDER);
	const char *users = farm->users;
	bool split = false;

	while (folder >= 0 && *(path += strspn(path, "/"))) {
		const char *name = arena_copy(farm->arena, path, strcspn(path, "/"));
		OWNED(fd) int above = folder;

		if (str_eq(name, ".."))
			return split;
		path += strlen(name);
		users = path_join(users, name, farm->arena);
		split |= is_lent(above, name, users) && replace_link(farm, above, name, users);
		folder = openat(above, name, FOLDER);
	}
	fd_release(&folder);
	return split;
}
