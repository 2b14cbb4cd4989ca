#include "journal/git/repository.h"

#include <strings.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "journal/git/git_ignore.h"
#include "rules/gitconfig.h"
#include "rules/guarded.h"

#define INDEX_MAX_BYTES (256 * MIB)
#define TEXT_MAX_BYTES MIB

bool repository_starts_at(const char *folder)
{
	OWNED(mem) char *path = xformat("%s%s.git", folder, *path_name(folder) ? "/" : "");

	return file_info(path).kind != FILE_MISSING;
}

const char *repository_top(const char *folder, struct arena *arena)
{
	while (folder && !repository_starts_at(folder))
		folder = path_parent(folder, arena);
	return folder;
}

static const char *follow(const char *folder, const char *name, const char *prefix, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	return file_read(path_join(folder, name, arena), TEXT_MAX_BYTES, &text, IGNORED)
	               ? git_pointer(buf_bytes(&text), prefix, folder, arena)
	               : NULL;
}

/* A linked worktree's folder names its .git file, and a submodule's has a setting. */
const char *repository_top_of_index(const char *git_folder, struct arena *arena)
{
	const char *dot_git =
	        str_eq(path_name(git_folder), ".git") ? git_folder : follow(git_folder, "gitdir", "", arena);

	if (dot_git)
		return path_resolve(NULL, path_parent(dot_git, arena), arena, IGNORED);

	struct git_config config = git_file_load(NULL, path_join(git_folder, "config", arena), NULL, arena);

	FOR_EACH (setting, config)
		if (str_eq(setting->name, "core.worktree"))
			return path_resolve(git_folder, setting->value, arena, IGNORED);
	return NULL;
}

static bool read_index(const char *path, struct arena *arena, struct git_tracked *tracked, struct err *err)
{
	OWNED(buf) struct buf index = {0};

	return file_read(path, INDEX_MAX_BYTES, &index, err) &&
	       (git_index_tracked(buf_bytes(&index), arena, tracked) || err_set(err, ERR_INVALID, "not an index"));
}

const char *repository_git_folder(const char *top, struct arena *arena)
{
	return follow(top, ".git", "gitdir: ", arena) ?: path_join(top, ".git", arena);
}

const char *repository_excludes(const char *git_folder, struct arena *arena)
{
	return path_join(follow(git_folder, "commondir", "", arena) ?: git_folder, "info/exclude", arena);
}

/* What a split index has removed still counts, which errs on the safe side. A new repository has no index. */
static struct repository read_repository(const char *top, bool with_files, struct arena *arena)
{
	struct repository repository = {top, {.with_files = with_files}};
	struct git_tracked *tracked = &repository.tracked;
	const char *folder = repository_git_folder(top, arena);
	struct err err;

	if (!read_index(path_join(folder, "index", arena), arena, tracked, &err))
		repository.unreadable = err.code != ERR_NOT_FOUND || file_info(folder).kind != FILE_FOLDER;
	else if (tracked->shared)
		repository.unreadable = !read_index(arena_format(arena, "%s/sharedindex.%s", folder, tracked->shared),
		                                    arena, tracked, &err);
	return repository;
}

struct repository repository_read(const char *top, struct arena *arena)
{
	return read_repository(top, false, arena);
}

struct repository repository_read_files(const char *top, struct arena *arena)
{
	struct repository repository = read_repository(top, true, arena);

	if (repository.tracked.shared)
		strs_sort(repository.tracked.files);
	return repository;
}

/* The first name that does not sort before `name`; "" if there is none. */
static const char *first_from(struct strs names, const char *name)
{
	size_t low = 0;

	for (size_t high = names.n, middle; low < high;) {
		middle = low + (high - low) / 2;
		if (strcmp(names.at[middle], name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < names.n ? names.at[low] : "";
}

bool repository_has(const struct repository *repository, const char *rest)
{
	OWNED(mem) char *folder = xformat("%s/", rest);
	struct strs files = repository->tracked.files;

	return repository->unreadable || str_eq(first_from(files, rest), rest) ||
	       str_starts(first_from(files, folder), folder);
}

static const char *path_below(const char *path, const char *folder)
{
	return path + strlen(folder) + (*path_name(folder) != '\0');
}

/* Without regard to case, as some file systems have it. */
bool repository_tracks(const struct repository *repository, const char *folder)
{
	const char *rest = path_below(folder, repository->top);

	FOR_EACH (each, repository->tracked.folders)
		if (strcasecmp(*each, rest) == 0)
			return true;
	FOR_EACH (each, repository->tracked.unlisted) {
		size_t n = strlen(*each);

		if (strncasecmp(*each, rest, n) == 0 && (!rest[n] || rest[n] == '/'))
			return true;
	}
	return repository->unreadable;
}

static enum ignoring take_file(const char *path, const char *rest, enum ignoring so_far)
{
	OWNED(buf) struct buf text = {0};

	if (file_info(path).kind != FILE_REGULAR)
		return so_far;
	return file_read(path, TEXT_MAX_BYTES, &text, IGNORED) ? git_ignore_apply(buf_bytes(&text), rest, so_far)
	                                                       : IGNORES_NOTHING;
}

bool repository_ignores(const char *top, const char *folder)
{
	OWNED(arena) struct arena arena = {0};
	const char *rest = path_below(folder, top);
	enum ignoring so_far = take_file(path_join(top, ".git/info/exclude", &arena), rest, IGNORES_NOTHING);

	for (const char *slash = rest - 1; slash; slash = strchr(slash + 1, '/'))
		so_far = take_file(arena_format(&arena, "%.*s/.gitignore", (int)(slash - folder), folder), slash + 1,
		                   so_far);
	return so_far != IGNORES_NOTHING;
}
