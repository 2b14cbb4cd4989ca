#include "confined/tool/ignores.h"

#include "common/os/paths.h"
#include "journal/git/repository.h"
#include "rules/lists.h"
#include "rules/system.h"

#define IGNORE_FILE_MAX MIB

struct ignore_file {
	struct git_patterns patterns;
	size_t folder_length;
	const struct ignore_file *above;
};

struct checkout {
	const char *top;
	size_t top_length;            /* with its slash */
	struct repository repository; /* read when something is first found to be ignored */
};

static void add_file(struct ignores *ignores, const char *path, const char *folder, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	if (file_info(path).kind != FILE_REGULAR || !file_read(path, IGNORE_FILE_MAX, &text, IGNORED))
		return;

	struct ignore_file *file = arena_alloc(arena, sizeof(*file));

	*file = (struct ignore_file){git_patterns_parse(buf_bytes(&text), arena), strlen(folder), ignores->files};
	ignores->files = file;
}

/* The top of what the sandbox opens with the workspace. That is no repository of dotfiles, nor another user's. */
static const char *project_of(struct work *work)
{
	const char *top = repository_top(work->folder, work->arena);
	const char *home = work->home ? path_resolve(NULL, work->home, work->arena, IGNORED) : NULL;
	bool dotfiles =
	        top && home &&
	        (path_within(home, top) || (*path_name(top) == '.' && str_eq(path_parent(top, work->arena), home)));

	return top && !dotfiles && system_is_mine(top) ? top : work->folder;
}

/* Nothing above a repository counts in it. */
static void begin_checkout(struct ignores *ignores, struct work *work, const char *folder)
{
	struct arena *arena = work->arena;
	const char *top = path_resolve(NULL, folder, arena, IGNORED), *project = project_of(work);
	const char *git = top ? path_resolve(NULL, repository_git_folder(top, arena), arena, IGNORED) : NULL;

	*ignores = (struct ignores){0};
	if (!git || !(str_eq(top, project) || path_within_any(git, STRS(project, work->path))))
		return;
	ignores->checkout = arena_alloc(arena, sizeof(*ignores->checkout));
	*ignores->checkout = (struct checkout){top, strlen(folder)};
	add_file(ignores, repository_excludes(git, arena), folder, arena);
}

static void add_folder(struct ignores *ignores, struct work *work, const char *folder, bool is_top, bool has_file)
{
	if (is_top)
		begin_checkout(ignores, work, folder);
	if (has_file && !ignores->waived && !ignores->buried)
		add_file(ignores, path_join(folder, ".gitignore", work->arena), folder, work->arena);
}

void ignores_enter(struct ignores *ignores, struct work *work, const char *folder, struct folder_entries entries)
{
	bool is_top = false, has_file = false;

	FOR_EACH (entry, entries) {
		is_top |= str_eq(entry->name, ".git");
		has_file |= str_eq(entry->name, ".gitignore");
	}
	add_folder(ignores, work, folder, is_top, has_file);
}

/* A workspace that lies in an ignored folder still has its own ignore files. */
struct ignores ignores_above(struct work *work, const char *folder)
{
	struct arena *arena = work->arena;
	struct ignores ignores = {0};
	const char *above = path_join(project_of(work), "", arena);

	for (const char *slash; str_starts(folder, above) && (slash = strchr(folder + strlen(above), '/'));) {
		const char *next = arena_copy(arena, folder, (size_t)(slash - folder));

		add_folder(&ignores, work, above, repository_starts_at(above), true);
		if (ignores_match(&ignores, next, true))
			ignores = (struct ignores){.checkout = ignores.checkout,
			                           .waived = !path_within(work->folder, next)};
		above = path_join(next, "", arena);
	}
	return ignores;
}

/* No pattern but one for everything matches this name. */
void ignores_waive_all(struct ignores *ignores, const char *folder)
{
	OWNED(mem) char *anything = xformat("%s\001", folder);

	ignores->waived |= ignores_match(ignores, anything, false) != NULL;
}

const struct git_pattern *ignores_match(const struct ignores *ignores, const char *path, bool is_folder)
{
	static const struct git_pattern everything = {{"*", 1}};
	const struct git_pattern *found = ignores->buried ? &everything : NULL;

	if (ignores->waived)
		return NULL;
	for (const struct ignore_file *file = ignores->files; file && !found; file = file->above)
		found = git_patterns_match(file->patterns, path + file->folder_length, is_folder);
	return found && !found->negated ? found : NULL;
}

bool ignores_tracked(const struct ignores *ignores, const char *path, struct arena *arena)
{
	struct checkout *checkout = ignores->checkout;

	if (checkout && !checkout->repository.top)
		checkout->repository = repository_read_files(checkout->top, arena);
	return checkout && repository_has(&checkout->repository, path + checkout->top_length);
}
