#include "cli/chat/files.h"

#include "common/os/file.h"
#include "common/text.h"
#include "rules/evidence.h"
#include "rules/lists.h"

#define MAX_PATHS 300000
#define SLICE_MS 30
#define FRESH_MS 3000 /* without a use */

struct gathering {
	struct arena arena;
	const char *workspace;
	struct signs signs;
	struct strs paths;
	struct {
		struct folder {
			const char *path; /* "" or relative, with its slash */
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

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct folder_entry *)a)->name, ((const struct folder_entry *)b)->name);
}

static void read_folder(struct gathering *all, struct folder folder)
{
	OWNED(arena) struct arena arena = {0};
	const char *place = arena_format(&arena, "%s/%s", all->workspace, folder.path);
	struct folder_entries entries = {0};

	if (!folder_read(place, &arena, &entries, IGNORED))
		return;
	LIST_SORT(entries, by_name);
	FOR_EACH (entry, entries) {
		bool is_folder = entry->kind == FILE_FOLDER;

		if (all->paths.n == MAX_PATHS || strs_has(STRS(".git", ".hg", ".svn", ".jj"), entry->name) ||
		    !files_can_show(entry->name) ||
		    (is_folder && evidence_found(all->signs, arena_format(&arena, "%s%s", place, entry->name))))
			continue;

		const char *path = arena_format(&all->arena, "%s%s%s", folder.path, entry->name, is_folder ? "/" : "");

		strs_add(&all->arena, &all->paths, path);
		if (is_folder)
			*LIST_PUSH(&all->arena, all->folders) = (struct folder){path};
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
		*LIST_PUSH(&all->arena, all->folders) = (struct folder){""};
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
