#include "cli/chat/files.h"

#include "common/os/file.h"
#include "common/text.h"
#include "rules/evidence.h"
#include "rules/git_patterns.h"
#include "rules/lists.h"

#define MAX_PATHS 300000
#define SLICE_MS 30
#define FRESH_MS 3000 /* without a use */
#define IGNORE_FILE_MAX_BYTES (256 * KIB)

struct ignore_file {
	struct git_patterns patterns;
	size_t folder_length; /* with its slash */
	const struct ignore_file *above;
};

struct gathering {
	struct arena arena;
	const char *workspace;
	struct signs signs;
	struct strs paths;
	struct {
		struct folder {
			const char *path; /* "" or relative, with its slash */
			const struct ignore_file *ignores;
		} * at;
		size_t n;
	} folders;
	size_t read; /* of the folders */
	struct timer *more;
	int64_t used_ms;
};

bool files_can_show(const char *name)
{
	OWNED(buf) struct buf safe = {0};

	text_visible_line(&safe, bytes_of(name));
	return str_eq(buf_text(&safe), name);
}

static const struct ignore_file *add_ignores(struct gathering *all, const struct ignore_file *above, const char *folder,
                                             const char *name)
{
	OWNED(mem) char *path = xformat("%s%s", folder, name);
	OWNED(buf) struct buf text = {0};

	if (file_info(path).kind != FILE_REGULAR || !file_read(path, IGNORE_FILE_MAX_BYTES, &text, IGNORED))
		return above;

	struct ignore_file *file = arena_alloc(&all->arena, sizeof(*file));

	*file = (struct ignore_file){git_patterns_parse(buf_bytes(&text), &all->arena), strlen(folder), above};
	return file;
}

static bool is_top(const char *folder)
{
	OWNED(mem) char *git = xformat("%s.git", folder);

	return file_info(git).kind != FILE_MISSING;
}

/* `folder` ends with a slash. Nothing above a repository counts in it. */
static const struct ignore_file *ignores_in(struct gathering *all, const struct ignore_file *above, const char *folder)
{
	return add_ignores(all, is_top(folder) ? add_ignores(all, NULL, folder, ".git/info/exclude") : above, folder,
	                   ".gitignore");
}

static bool is_ignored(const struct ignore_file *file, const char *path, bool is_folder)
{
	const struct git_pattern *found = NULL;

	for (; file && !found; file = file->above)
		found = git_patterns_match(file->patterns, path + file->folder_length, is_folder);
	return found && !found->negated;
}

/* They do not count if they ignore the workspace itself, as those of a home that is a repository may. */
static const struct ignore_file *ignores_above(struct gathering *all)
{
	const struct ignore_file *ignores = NULL;
	const char *path = all->workspace;
	bool in_repository = false;

	for (const char *slash = strchr(path, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
		const char *folder = arena_copy(&all->arena, path, (size_t)(slash + 1 - path));
		const char *next = arena_copy(&all->arena, path, (size_t)(slash + 1 - path) + strcspn(slash + 1, "/"));

		in_repository |= is_top(folder);
		ignores = in_repository ? ignores_in(all, ignores, folder) : NULL;
		if (is_ignored(ignores, next, true)) {
			ignores = NULL;
			in_repository = false;
		}
	}
	return ignores;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct folder_entry *)a)->name, ((const struct folder_entry *)b)->name);
}

static void read_folder(struct gathering *all, struct folder folder)
{
	OWNED(arena) struct arena arena = {0};
	const char *place = path_join(all->workspace, folder.path, &arena);
	struct folder_entries entries = {0};

	if (!folder_read(place, &arena, &entries, IGNORED))
		return;
	folder.ignores = ignores_in(all, folder.ignores, place);
	LIST_SORT(entries, by_name);
	FOR_EACH (entry, entries) {
		bool is_folder = entry->kind == FILE_FOLDER;
		const char *whole = arena_format(&arena, "%s%s", place, entry->name);

		if (all->paths.n == MAX_PATHS || strs_has(STRS(".git", ".hg", ".svn", ".jj"), entry->name) ||
		    !files_can_show(entry->name) || is_ignored(folder.ignores, whole, is_folder) ||
		    (is_folder && evidence_found(all->signs, whole)))
			continue;

		const char *path = arena_format(&all->arena, "%s%s%s", folder.path, entry->name, is_folder ? "/" : "");

		strs_add(&all->arena, &all->paths, path);
		if (is_folder)
			*LIST_PUSH(&all->arena, all->folders) = (struct folder){path, folder.ignores};
	}
}

static void gather(struct gathering *all)
{
	for (int64_t end = clock_ms() + SLICE_MS; all->read < all->folders.n && all->paths.n < MAX_PATHS;) {
		read_folder(all, all->folders.at[all->read++]);
		if (clock_ms() >= end) {
			timer_set(all->more, 0);
			return;
		}
	}
}

static void on_more(void *arg)
{
	struct files *files = arg;

	gather(files->gathering);
	files->grown(files->arg);
}

struct strs files_list(struct files *files, const char *workspace)
{
	struct gathering *all = files->gathering;

	if (!all || !str_eq(all->workspace, workspace) || clock_ms() - all->used_ms > FRESH_MS) {
		files_release(files);
		all = files->gathering = xalloc(sizeof(*all));
		all->workspace = arena_text(&all->arena, workspace);
		all->signs = evidence_signs(&all->arena);
		all->more = timer_new(files->loop, on_more, files);
		*LIST_PUSH(&all->arena, all->folders) = (struct folder){"", ignores_above(all)};
		gather(all);
	}
	all->used_ms = clock_ms();
	return all->paths;
}

void files_release(struct files *files)
{
	if (!files->gathering)
		return;
	timer_free(files->gathering->more);
	arena_release(&files->gathering->arena);
	free(files->gathering);
	files->gathering = NULL;
}
