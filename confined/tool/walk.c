#include "confined/tool/walk.h"

#include "common/os/paths.h"
#include "common/text.h"
#include "confined/tool/spelling.h"
#include "rules/lists.h"

#define SKIPPED_NAMED 6
#define IGNORED_NAMED_BYTES 120
#define LONGEST_GAP_MS 1000 /* between two looks at the clock; the rest of one is a call held for a question */

#define VERSION_CONTROL STRS(".git", ".hg", ".svn", ".jj")

enum meeting { MET_FOLDER, MET_ENTRY, MET_LINK };

struct folder_link {
	const char *path, *target;
};

/* Whether this is the first time for the real path. */
static bool meet(struct walk *walk, enum meeting as)
{
	if (table_get(&walk->met, as, walk->real.at))
		return false;
	table_set(&walk->met, as, arena_text(walk->work->arena, walk->real.at), walk);
	return true;
}

static bool is_named(struct walk *walk, const char *name)
{
	return walk->named.n && strs_has(walk->named, spelling_composed(name, walk->work->arena));
}

/* Whoever looks into node_modules is after each package's build and dist too. */
static bool is_entered(struct walk *walk, const char *name)
{
	if (is_named(walk, name))
		return true;
	if (strs_has(VERSION_CONTROL, name))
		return false;

	const struct folder *folder = rebuildable_folder(&walk->rebuildable, walk->real.at);

	if (!folder || folder->worth < WORTH_SPARE || rebuildable_above(&walk->rebuildable, walk->real.at))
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

static bool fits_glob(struct walk *walk, struct arena *arena)
{
	const char *rest = walk->path.at + walk->root_length;
	bool fits =
	        !walk->glob || pattern_match(walk->glob, bytes_of(spelling_composed(rest, arena)), NULL) == MATCH_FOUND;

	walk->glob_missed &= !fits;
	return fits;
}

static void note_ignored(struct walk *walk, bool is_folder)
{
	const char *shown = work_shown(walk->work, walk->path.at);

	if (walk->ignored.n + strlen(shown) > IGNORED_NAMED_BYTES) {
		walk->more_ignored++;
		return;
	}
	buf_puts(&walk->ignored, walk->ignored.n ? ", " : "");
	text_visible_line(&walk->ignored, bytes_of(shown));
	buf_puts(&walk->ignored, is_folder ? "/" : "");
}

/* Whether an entry is left out; and if not, what holds inside it. The glob *.log asks for what the same pattern
 * ignores. */
static bool is_ignored(struct walk *walk, const char *name, bool is_folder, struct ignores *ignores)
{
	const struct git_pattern *pattern = ignores_match(ignores, walk->real.at, is_folder);

	if (!pattern)
		return false;
	ignores->buried = true;
	ignores->waived = is_named(walk, name) ||
	                  (pattern->glob.at[strspn(pattern->glob.at, "*")] && is_named(walk, pattern->glob.at));
	return !ignores->waived && !ignores_tracked(ignores, walk->real.at, walk->work->arena);
}

/* The folder that a link is followed to, or NULL. One that leads back up would widen the search to all around it. */
static const char *folder_behind(struct walk *walk, struct arena *arena)
{
	const char *target = path_resolve(NULL, walk->real.at, arena, IGNORED), *workspace = walk->work->folder;

	if (!target || !path_within(target, workspace) || path_within(walk->real.at, target) ||
	    path_within(walk->work->path, target) || file_info(target).kind != FILE_FOLDER)
		return NULL;

	struct strs names = strs_split(target + strlen(workspace), "/", arena);

	FOR_EACH (name, names)
		if (strs_has(VERSION_CONTROL, *name))
			return NULL;
	return ignores_above(walk->work, path_join(target, "", arena)).waived &&
	                       !is_named(walk, path_name(walk->real.at))
	               ? NULL
	               : target;
}

static bool descend(struct walk *walk, struct ignores ignores, bool asked_for, struct err *err);

static void take_entry(struct walk *walk, const struct folder_entry *entry, struct ignores ignores, struct arena *arena,
                       struct err *err)
{
	struct arena *lasting = walk->work->arena;
	const char *target = entry->kind == FILE_LINK && !walk->shallow ? folder_behind(walk, arena) : NULL;
	bool is_folder = entry->kind == FILE_FOLDER || target, fits = fits_glob(walk, arena);

	if (!fits && !is_folder)
		return;
	if (is_ignored(walk, entry->name, is_folder, &ignores)) {
		note_ignored(walk, is_folder);
		return;
	}
	if (fits && (!walk->glob_has_folders || meet(walk, MET_ENTRY)))
		walk->visit(walk, walk->path.at, entry->kind);
	if (target && meet(walk, MET_LINK))
		*LIST_PUSH(lasting, walk->links) =
		        (struct folder_link){arena_text(lasting, walk->path.at), arena_text(lasting, target)};
	if (entry->kind != FILE_FOLDER || walk->shallow || !is_entered(walk, entry->name))
		return;
	buf_puts(&walk->path, "/");
	buf_puts(&walk->real, "/");
	walk->unreadable += !descend(walk, ignores, is_named(walk, entry->name), err);
}

static bool descend(struct walk *walk, struct ignores ignores, bool asked_for, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct folder_entries entries = {0};
	size_t length = walk->path.n, real_length = walk->real.n;

	if (!meet(walk, MET_FOLDER) && !walk->glob_has_folders)
		return true;
	if (!walk_list(walk->real.at, &arena, &entries, err))
		return false;
	ignores_enter(&ignores, walk->work, walk->real.at, entries);
	if (asked_for)
		ignores_waive_all(&ignores, walk->real.at);
	for (const struct folder_entry *entry = entries.at; entries.n-- && walk_goes_on(walk); entry++) {
		buf_truncate(&walk->path, length);
		buf_puts(&walk->path, entry->name);
		buf_truncate(&walk->real, real_length);
		buf_puts(&walk->real, entry->name);
		take_entry(walk, entry, ignores, &arena, err);
	}
	return true;
}

static bool start_at(struct walk *walk, struct folder_link folder, struct err *err)
{
	struct work *work = walk->work;

	buf_truncate(&walk->path, 0);
	buf_puts(&walk->path, path_join(folder.path, "", work->arena));
	buf_truncate(&walk->real, 0);
	buf_puts(&walk->real, path_join(folder.target, "", work->arena));
	return descend(walk, ignores_above(work, walk->real.at), !str_eq(folder.target, work->folder), err);
}

static bool take_glob(struct walk *walk, struct err *err)
{
	struct arena *arena = walk->work->arena;
	const char *glob = walk->work->request->glob;

	if (str_empty(glob))
		return true;
	glob = spelling_composed(glob, arena);
	if (path_is_absolute(glob)) {
		const char *root = spelling_composed(walk->work->path, arena);

		if (!path_within(glob, root))
			return err_set(err, ERR_INVALID, "`glob` is relative to `path`; put the folder there");
		glob = arena_format(arena, "./%s", glob + strlen(root) + (glob[strlen(root)] == '/'));
	}
	walk->named = strs_split(glob, "/{,}", arena);
	walk->glob_has_folders = strchr(glob + (str_starts(glob, "**/") ? 3 : 0), '/');
	walk->glob_missed = true;
	return (walk->glob = pattern_glob(glob, err));
}

bool walk_run(struct walk *walk, struct err *err)
{
	struct work *work = walk->work;
	enum file_kind kind = file_info(work->path).kind;
	struct step_spec spec = {
	        .roots = STRS(work->folder, arena_copy(work->arena, work->path, path_root_length(work->path)))};

	walk->checked_ms = clock_ms();
	if (!work_expect_path(work, err))
		return false;
	if (kind != FILE_FOLDER) {
		walk->visit(walk, work->path, kind);
		return true;
	}
	walk->root_length = strlen(path_join(work->path, "", work->arena));
	walk->rebuildable.spec = &spec;

	bool ok = take_glob(walk, err) && start_at(walk, (struct folder_link){work->path, work->path}, err);

	for (size_t i = 0; i < walk->links.n && walk_goes_on(walk); i++)
		walk->unreadable += !start_at(walk, walk->links.at[i], err);
	walk->rebuildable.spec = NULL;
	return ok;
}

void walk_release(struct walk *walk)
{
	rebuildable_release(&walk->rebuildable);
	pattern_release(&walk->glob);
	table_release(&walk->met);
	buf_release(&walk->ignored);
	buf_release(&walk->path);
	buf_release(&walk->real);
}

void walk_remark_ignored(struct walk *walk)
{
	if (walk->more_ignored)
		buf_printf(&walk->ignored, walk->ignored.n ? " and %zu more" : "%zu", walk->more_ignored);
	if (walk->ignored.n)
		work_remark(walk->work, "skipped, since git ignores them: %s; give one as `path` to look there",
		            walk->ignored.at);
}

void walk_remark(struct walk *walk)
{
	if (walk->glob_missed && !walk->ignored.n)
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
