#include "confined/tool/walk.h"

#include "common/os/paths.h"

#define SKIPPED_NAMED 6
#define LONGEST_GAP_MS 1000 /* between two looks at the clock; the rest of one is a call held for a question */

/* Whoever looks into node_modules is after each package's build and dist too. */
static bool is_entered(struct walk *walk, const char *name)
{
	if (strs_has(walk->named, name))
		return true;
	if (strs_has(STRS(".git", ".hg", ".svn", ".jj"), name))
		return false;

	const struct folder *folder = rebuildable_folder(&walk->rebuildable, walk->path.at);

	if (!folder || folder->worth < WORTH_SPARE || rebuildable_above(&walk->rebuildable, walk->path.at))
		return true;
	if (walk->skipped.n < SKIPPED_NAMED && !strs_has(walk->skipped, name))
		strs_add(walk->work->arena, &walk->skipped, arena_text(walk->work->arena, name));
	return false;
}

bool walk_goes_on(struct walk *walk)
{
	int64_t gap = clock_ms() - walk->checked_ms;

	walk->checked_ms += gap;
	walk->spent_ms += gap < LONGEST_GAP_MS ? gap : LONGEST_GAP_MS;
	if (!walk->stopped && walk->spent_ms > (int64_t)WALK_SECONDS * 1000)
		walk->stopped = walk->timed_out = true;
	return !walk->stopped;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct folder_entry *)a)->name, ((const struct folder_entry *)b)->name);
}

bool walk_list(const char *path, struct arena *arena, struct folder_entries *entries, struct err *err)
{
	if (!folder_read(path, arena, entries, err))
		return false;
	LIST_SORT(*entries, by_name);
	return true;
}

static bool descend(struct walk *walk, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct folder_entries entries = {0};
	size_t length = walk->path.n;

	if (!walk_list(walk->path.at, &arena, &entries, err))
		return false;
	for (const struct folder_entry *entry = entries.at; entries.n-- && walk_goes_on(walk); entry++) {
		buf_truncate(&walk->path, length);
		buf_puts(&walk->path, entry->name);
		if (!walk->glob ||
		    pattern_match(walk->glob, bytes_of(walk->path.at + walk->root_length), NULL) == MATCH_FOUND) {
			walk->glob_missed = false;
			walk->visit(walk, walk->path.at, entry->kind);
		}
		if (entry->kind != FILE_FOLDER || walk->shallow || !is_entered(walk, entry->name))
			continue;
		buf_puts(&walk->path, "/");
		walk->unreadable += !descend(walk, err);
	}
	return true;
}

bool walk_run(struct walk *walk, struct err *err)
{
	struct work *work = walk->work;
	const char *glob = work->request->glob;
	enum file_kind kind = file_info(work->path).kind;

	walk->checked_ms = clock_ms();
	if (!work_expect_path(work, err))
		return false;
	if (kind != FILE_FOLDER) {
		walk->visit(walk, work->path, kind);
		return true;
	}
	if (!str_empty(glob) && path_is_absolute(glob)) {
		if (!path_within(glob, work->path))
			return err_set(err, ERR_INVALID, "`glob` is relative to `path`; put the folder there");
		glob = arena_format(work->arena, "./%s", glob + strlen(work->path) + (glob[strlen(work->path)] == '/'));
	}
	if (!str_empty(glob) && !(walk->glob = pattern_glob(glob, err)))
		return false;
	buf_printf(&walk->path, "%s%s", work->path, work->path[strlen(work->path) - 1] == '/' ? "" : "/");
	walk->named = strs_split(work->request->glob, "/{,}", work->arena);
	walk->root_length = walk->path.n;
	walk->glob_missed = walk->glob != NULL;

	struct step_spec spec = {
	        .roots = STRS(work->folder, arena_copy(work->arena, work->path, path_root_length(work->path)))};

	walk->rebuildable.spec = &spec;

	bool ok = descend(walk, err);

	rebuildable_release(&walk->rebuildable);
	pattern_release(&walk->glob);
	buf_release(&walk->path);
	return ok;
}

void walk_remark(struct walk *walk)
{
	if (walk->glob_missed)
		work_remark(
		        walk->work,
		        "`glob` fits no name; it is relative to `path`, takes no leading ! or final /, and needs \\ before a literal [ or {");
	if (walk->skipped.n)
		work_remark(walk->work,
		            "rebuildable folders named %s were not entered; give one as `path` to look there",
		            strs_join(walk->skipped, ", ", walk->work->arena));
	if (walk->unreadable)
		work_remark(walk->work, "%zu could not be read", walk->unreadable);
	if (walk->timed_out)
		work_remark(walk->work, "stopped after %d s; give a narrower `path`", WALK_SECONDS);
}
