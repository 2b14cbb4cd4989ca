#include "journal/capture/planting.h"

#include <strings.h>

#include "common/os/file.h"
#include "rules/lists.h"

struct planting {
	struct rebuildable *all;
	struct arena arena;
	struct err *err;
	bool failed;
};

static void planting_release(struct planting *planting)
{
	arena_release(&planting->arena);
}

static void pin(struct planting *planting, struct folder *folder, const char *path)
{
	planting->failed |= !rebuildable_pin(planting->all, folder, path, planting->err);
}

static void make_new(struct rebuildable *all, struct folder *folder)
{
	folder->worth = WORTH_NEW;
	*LIST_PUSH(&all->arena, all->made) = folder;
}

static bool is_empty(const char *path)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};

	return folder_list(path, &arena, &names, IGNORED) && !names.n;
}

/* Whether it would take no more than a change outside the folder to make it rebuildable. */
static bool is_candidate(const struct rebuildable *all, const char *path)
{
	return evidence_spells_out(all->signs, path_name(path)) || evidence_found(all->signs, path);
}

static void pin_if_users(struct planting *planting, struct folder *folder, const char *path)
{
	if (folder && folder->worth == WORTH_PRECIOUS && !folder->pinned && !is_empty(path))
		pin(planting, folder, path);
}

static void sweep_below(struct planting *planting, const char *path, int depth)
{
	OWNED(arena) struct arena arena = {0};
	struct folder_entries entries = {0};

	if (evidence_spells_out(planting->all->signs, path_name(path))) {
		struct folder *folder = rebuildable_folder(planting->all, path);

		pin_if_users(planting, folder, path);
		if (folder->worth != WORTH_PRECIOUS)
			return;
	}
	folder_read(path, &arena, &entries, IGNORED);
	FOR_EACH (entry, entries)
		if (entry->kind == FILE_FOLDER && !str_eq(entry->name, ".git") && depth < FS_MAX_DEPTH)
			sweep_below(planting, path_join(path, entry->name, &arena), depth + 1);
}

/* For when git may be about to ignore other folders at or below `path`. */
static void sweep(struct planting *planting, const char *path)
{
	struct folder *folder = rebuildable_folder(planting->all, path);

	if (!folder || folder->swept)
		return;
	folder->swept = true;
	sweep_below(planting, path, 0);
}

/* For when git may be about to forget what it tracks in the working tree that holds `path`. */
static void pin_tracked(struct planting *planting, const char *path)
{
	struct rebuildable *all = planting->all;
	struct arena *arena = &planting->arena;
	const char *top = repository_top(path, arena);

	if (!top || strs_has(all->guarded_tops, top))
		return;
	strs_add(&all->arena, &all->guarded_tops, arena_text(&all->arena, top));

	struct repository repository = repository_read(top, arena);

	FOR_EACH (rest, repository.tracked.folders)
		if (is_candidate(all, path_join(top, *rest, arena)))
			pin(planting, NULL, path_join(top, *rest, arena));
}

static bool is_named(const char *path, const char *name)
{
	return name && strcasecmp(path_name(path), name) == 0;
}

static void before_git_file(struct planting *planting, const char *path, const char *folder)
{
	struct arena *arena = &planting->arena;
	const char *git = strstr(path, "/.git/info");

	if (is_named(path, "index") && file_info(path_join(folder, "HEAD", arena)).kind != FILE_MISSING) {
		const char *top = repository_top_of_index(folder, arena);

		pin_tracked(planting, top ? top : planting->all->spec->workspace);
	}
	if (is_named(path, ".git"))
		pin_tracked(planting, folder);
	if (is_named(path, ".git") || is_named(path, ".gitignore"))
		sweep(planting, folder);
	if (git && (str_eq(git, "/.git/info") || str_eq(git, "/.git/info/exclude")))
		sweep(planting, arena_copy(arena, path, (size_t)(git - path)));
}

static void before_touching(struct planting *planting, const char *path)
{
	struct rebuildable *all = planting->all;
	struct folder *parent = rebuildable_parent(all, path);

	if (!parent || parent->worth != WORTH_PRECIOUS)
		return;

	const char *folder = path_parent(path, &planting->arena);

	/* As after `mkdir build` in an earlier step. */
	if (!parent->root && !parent->entered && evidence_spells_out(all->signs, parent->name) && is_empty(folder))
		make_new(all, parent);
	parent->entered = true;
	FOR_EACH (sign, all->signs) {
		if (is_named(path, sign->inside) && sign_is_for(sign, path_name(folder)))
			pin_if_users(planting, parent, folder);
		if (!is_named(path, sign->beside))
			continue;

		const char *sibling = path_join(folder, sign->name, &planting->arena);

		if (file_info(sibling).kind == FILE_FOLDER)
			pin_if_users(planting, rebuildable_folder(all, sibling), sibling);
	}
	before_git_file(planting, path, folder);
}

/* The folders that something of the user's moves into are the user's too. */
static void before_arrival(struct planting *planting, const char *path)
{
	for (struct folder *folder = rebuildable_parent(planting->all, path); folder; folder = folder->parent) {
		path = path_parent(path, &planting->arena);
		if (folder->worth == WORTH_DECLARED || folder->guarded)
			continue;
		if (is_candidate(planting->all, path))
			pin(planting, folder, path);
		folder->worth = WORTH_PRECIOUS;
		folder->guarded = folder->entered = true;
	}
}

/* A folder may find evidence waiting in its new place, and git does not follow it there. */
static void before_move(struct planting *planting, struct recorder *recorder, struct spot from, const char *to)
{
	struct rebuildable *all = planting->all;

	if (!rebuildable_known(all, rebuildable_parent(all, from.path), from.name) &&
	    (rebuildable_above(all, from.path) || recorder_made(recorder, from)))
		return;
	if (file_info(from.path).kind == FILE_FOLDER) {
		struct folder *folder = rebuildable_folder(all, from.path);

		if (!folder || folder->worth != WORTH_PRECIOUS)
			return;
		FOR_EACH (sign, all->signs)
			if (!str_eq(sign->name, "*") && sign_is_for(sign, path_name(to)))
				pin_if_users(planting, folder, from.path);
		pin_tracked(planting, from.path);
		if (repository_top(to, &planting->arena))
			sweep(planting, from.path);
		if (is_candidate(all, from.path))
			pin_if_users(planting, folder, from.path);
	}
	before_arrival(planting, to);
}

bool planting_before(struct rebuildable *all, struct recorder *recorder, const struct change *change, struct err *err)
{
	OWNED(planting) struct planting planting = {all, .err = err};
	bool moves = change->kind == CHANGE_MOVE || change->kind == CHANGE_EXCHANGE;

	if (!change->at_unrecorded)
		before_touching(&planting, change->at.path);
	if (change->kind >= CHANGE_MOVE && !change->to_unrecorded)
		before_touching(&planting, change->to.path);
	if (moves && !change->at_unrecorded && !change->to_unrecorded) {
		before_move(&planting, recorder, change->at, change->to.path);
		if (change->kind == CHANGE_EXCHANGE)
			before_move(&planting, recorder, change->to, change->at.path);
	}
	return !planting.failed;
}

/* Takes the folder that was at `place` out of what is known, and returns it. */
static struct folder *take(struct rebuildable *all, struct spot place)
{
	struct folder *parent = rebuildable_parent(all, place.path);
	struct folder *folder = parent ? rebuildable_known(all, parent, place.name) : NULL;

	return folder ? rebuildable_put(all, folder, NULL, NULL) : NULL;
}

static void add_made(struct rebuildable *all, struct folder *folder, struct spot place)
{
	struct folder *parent = rebuildable_parent(all, place.path);

	if (!parent)
		return;
	folder = rebuildable_put(all, folder, parent, place.name);
	if (parent->worth >= WORTH_SPARE)
		folder->worth = parent->worth;
	else if (folder->worth != WORTH_NEW)
		make_new(all, folder);
}

/* Any other folder that has moved is judged afresh in its new place. */
void planting_after(struct rebuildable *all, const struct change *change)
{
	bool leaves = change->kind >= CHANGE_REMOVE && change->kind <= CHANGE_EXCHANGE;
	struct folder *left = leaves && !change->at_unrecorded ? take(all, change->at) : NULL;

	if (change->kind == CHANGE_CREATE && change->folder)
		add_made(all, NULL, change->at);
	if (change->kind < CHANGE_MOVE || change->to_unrecorded)
		return;
	take(all, change->to);
	if (left && left->worth == WORTH_NEW)
		add_made(all, left, change->to);
}

/* NULL if it has gone, or a folder above it has turned out rebuildable. */
static const char *path_of(const struct folder *folder, struct arena *arena)
{
	const char *rest = folder->name;

	while (!folder->root) {
		if (!(folder = folder->parent) || folder->worth >= WORTH_SPARE)
			return NULL;
		rest = path_join(folder->name, rest, arena);
	}
	return rest;
}

void planting_finish(struct rebuildable *all, struct writer *writer)
{
	OWNED(cursor) struct cursor cursor = {0};

	all->repositories.at = NULL;
	all->repositories.n = 0;
	FOR_EACH (each, all->made) {
		struct folder *folder = *each;
		struct record seen = {.kind = RECORD_SEEN, .flags = RECORD_BUILT, .path = path_of(folder, &all->arena)};

		if (!seen.path || folder->worth != WORTH_NEW || !writer->info.step)
			continue;
		folder->worth = rebuildable_judge(all, folder->parent, seen.path);
		if (folder->worth >= WORTH_SPARE && fs_look(&cursor, seen.path, &all->arena, &seen.state) &&
		    seen.state.kind == FS_FOLDER)
			writer_add(writer, seen);
	}
	if (writer->pending.n)
		writer_confirm(writer, writer_commit(writer, IGNORED));
	rebuildable_release(all);
}
