/* Refuses each route to a guarded file. Removing one runs nothing, so that is allowed, but for the
 * user's own start-up files. */
#include <limits.h>

#include "common/os/descriptor.h"
#include "common/os/paths.h"
#include "journal/git/repository.h"
#include "rules/rules.h"
#include "warden/guard_state.h"

struct guard *guard_new(const struct confinement *confinement)
{
	struct guard *guard = xalloc(sizeof(*guard));

	guard->confinement = confinement;
	guard->guarded = (struct guarded){confinement, &guard->arena, git_file_load};
	guard->stage = (struct stage){&guard->guarded, &guard->arena};
	return guard;
}

void guard_free(struct guard *guard)
{
	if (!guard)
		return;
	stage_finish(&guard->stage);
	table_release(&guard->new_folders);
	table_release(&guard->kept);
	checkout_release(&guard->checkout);
	guarded_release(&guard->guarded);
	arena_release(&guard->check);
	arena_release(&guard->arena);
	free(guard);
}

bool guard_watches(const struct guard *guard, const char *path)
{
	const struct rule *rule;

	rules_access(guard->confinement->rules, path, &rule);
	return !rule || !(rule->scratch || rule->shared);
}

/* An approval counts if it names the guarded file or folder, or something in it: not a folder above. */
static bool is_approved(const struct guard *guard, const char *path, size_t guarded_length)
{
	FOR_EACH (approved, guard->confinement->unguarded)
		if (strlen(*approved) >= guarded_length && path_within(path, *approved))
			return true;
	return false;
}

const char *guard_unless_approved(const struct guard *guard, const char *path)
{
	return is_approved(guard, path, strlen(path)) ? NULL : path;
}

/* A clone or an unpacked archive may bring its editor settings: no editor has that folder open yet. */
static bool is_in_new_folder(struct guard *guard, const char *path, struct guarded_match match)
{
	return table_get(&guard->new_folders, 0, arena_copy(&guard->check, path, match.base)) != NULL;
}

/* Husky writes these at every install, with what they held before. */
static bool is_generated_hook(const char *path)
{
	return glob_matches("*/.husky/_/*", path);
}

/* Whoever may change a repository's settings can name any hooks, so husky's take no second question. */
static bool follows_settings(struct guard *guard, const char *path)
{
	if (!is_generated_hook(path))
		return false;

	const char *top = repository_top(path_parent(path, &guard->check), &guard->check);

	return top && !guard_unless_approved(guard, guarded_settings(&guard->guarded, top, &guard->check));
}

static bool is_approved_checkout(struct guard *guard, const char *path, struct guarded_match match)
{
	const char *grant = guarded_checkout(&guard->guarded, path, match, &guard->check);

	return grant && strs_has(guard->confinement->unguarded, grant);
}

/* The guard looks about by path, while a command may work from a descriptor: below a folder that it
 * has locked, or deeper than a path can name. */
static bool is_out_of_sight(const char *path)
{
	if (strlen(path) + sizeof("config.worktree") >= PATH_MAX)
		return globs_match(STRS("*/objects", "*/refs", "*/HEAD", "*/commondir", "*/config*", "*/hooks*"), path);
	return lstat(path, &(struct stat){0}) < 0 && errno == EACCES;
}

enum guarded_kind guard_kind(struct guard *guard, const char *path)
{
	if (!guard_watches(guard, path))
		return GUARDED_NOT;
	if (is_out_of_sight(path))
		return GUARDED_UNSEEN;

	struct guarded_match match = guarded_match(&guard->guarded, path);

	if (match.kind == GUARDED_NOT || is_approved(guard, path, match.length) ||
	    (match.kind == GUARDED_HOOKS && is_sample_hook(path)) ||
	    (match.kind == GUARDED_NAME && is_in_new_folder(guard, path, match)) ||
	    (match.kind != GUARDED_FIXED && follows_settings(guard, path)) || is_approved_checkout(guard, path, match))
		return GUARDED_NOT;
	return match.kind;
}

/* The name that `file` has at or directly in `path`, if it has one there that is not approved. */
static const char *find_same_file(struct guard *guard, const struct stat *file, const char *path)
{
	struct strs names = {0};
	struct stat st;

	if (lstat(path, &st) < 0 || st.st_dev != file->st_dev)
		return NULL;
	if (st.st_ino == file->st_ino)
		return guard_unless_approved(guard, path);
	if (S_ISDIR(st.st_mode))
		folder_list(path, &guard->check, &names, IGNORED);
	FOR_EACH (name, names) {
		const char *child = path_join(path, *name, &guard->check);

		if (!is_sample_hook(child) && lstat(child, &st) == 0 && same_file(&st, file) &&
		    !is_approved(guard, child, strlen(path)))
			return child;
	}
	return NULL;
}

/* A hard link that was made before the command began is another name for the guarded file. */
static const char *check_other_names(struct guard *guard, const char *path)
{
	const struct guarded *guarded = &guard->guarded;
	const struct strs lists[] = {guarded->fixed, guarded->delegates, guarded->named};
	const char *same;
	struct stat file;

	if (!guard_watches(guard, path) || lstat(path, &file) < 0 || !S_ISREG(file.st_mode) || file.st_nlink < 2)
		return NULL;
	for (size_t i = 0; i < countof(lists); i++)
		FOR_EACH (each, lists[i])
			if ((same = find_same_file(guard, &file, *each)))
				return same;
	FOR_EACH (folder, guarded->repositories)
		if ((same = find_same_file(guard, &file, path_join(*folder, "config", &guard->check))) ||
		    (same = find_same_file(guard, &file, path_join(*folder, "hooks", &guard->check))))
			return same;
	return NULL;
}

/* Allows an open on condition that it is staged. */
static const char *stage_rewrite(struct guard *guard, const char *path, enum guarded_kind kind, struct bytes former)
{
	if (strlen(former.at ?: "") != former.n)
		return path;
	guard->opening = arena_text(&guard->check, path);
	guard->opening_former = arena_text(&guard->check, former.at ?: "");
	guard->opening_kind = kind;
	return NULL;
}

/* Git writes a submodule's .git file twice, the second time in place. */
static const char *check_write(struct guard *guard, const char *path, bool opens)
{
	OWNED(buf) struct buf former = {0};
	enum guarded_kind kind = guard_kind(guard, path);

	if (kind == GUARDED_NOT)
		return check_other_names(guard, path);
	if ((kind != GUARDED_DOT_GIT && !is_generated_hook(path)) || !opens || !file_read(path, MIB, &former, IGNORED))
		return path;
	return stage_rewrite(guard, path, kind, buf_bytes(&former));
}

/* A mode can only wake what is run as a program; git itself changes that of its settings. */
static const char *check_attributes(struct guard *guard, const char *path)
{
	enum guarded_kind kind = guard_kind(guard, path);

	if (kind == GUARDED_NOT)
		return check_other_names(guard, path);
	if (kind == GUARDED_NAME || is_judged_by_contents(kind))
		return NULL;
	return kind == GUARDED_HOOKS && file_info(path).kind == FILE_FOLDER ? NULL : path;
}

/* Without its own .git, a workspace would be part of the repository around it, and a later session would open that. */
static bool bounds_workspace(struct guard *guard, const char *path)
{
	const struct rule *rule;

	if (!glob_matches(".git", path_name(path)) || !guard_watches(guard, path))
		return false;
	rules_access(guard->confinement->rules, path, &rule);

	const char *folder = path_parent(path, &guard->check);
	const char *outer = repository_top(path_parent(folder, &guard->check), &guard->check);

	return outer && str_eq(folder, rule->path) && !path_within(guard->confinement->home, outer) &&
	       rules_access(guard->confinement->rules, path_join(outer, ".git", &guard->check), NULL) < ACCESS_WRITE;
}

static const char *check_departure(struct guard *guard, const char *path, bool with_contents)
{
	if (bounds_workspace(guard, path))
		return guard_unless_approved(guard, path);
	if (guarded_fixed_above(&guard->guarded, path) && guard_kind(guard, path) == GUARDED_FIXED)
		return path;
	if (with_contents)
		FOR_EACH (fixed, guard->guarded.fixed)
			if (path_within(*fixed, path) && file_info(*fixed).kind != FILE_MISSING &&
			    guard_unless_approved(guard, *fixed))
				return *fixed;
	return NULL;
}

static const char *check_remove(struct guard *guard, const char *path)
{
	const char *refused = check_departure(guard, path, false);
	enum guarded_kind kind;

	if (!refused && guard_watches(guard, path) && guarded_match(&guard->guarded, path).kind != GUARDED_NOT &&
	    (kind = guard_kind(guard, path)) != GUARDED_NOT)
		guard_keep(guard, path, kind);
	return refused;
}

static const char *check_create(struct guard *guard, const struct change *change)
{
	enum file_kind kind = change->folder ? FILE_FOLDER : change->link_target ? FILE_LINK : FILE_REGULAR;
	const char *path = change->at.path;
	const char *refused =
	        guard_arrival(guard, &(struct arrival){path, NULL, kind, change->link_target}, change->opens);
	const struct kept_file *kept = refused ? guard_kept(guard, path) : NULL;

	if (kept && S_ISREG(kept->mode) && change->opens && is_generated_hook(path))
		return stage_rewrite(guard, path, GUARDED_NAME, kept->text);
	if (!refused && change->folder && guard_watches(guard, path) && file_info(path).kind == FILE_MISSING &&
	    !table_get(&guard->new_folders, 0, path))
		table_set(&guard->new_folders, 0, arena_text(&guard->arena, path), guard);
	return refused;
}

static const char *check_move(struct guard *guard, const char *from, const char *to)
{
	struct arrival arrival = {to, from, file_info(from).kind, .unwatched = !guard_watches(guard, from)};
	const char *refused = check_departure(guard, from, arrival.kind == FILE_FOLDER);

	if (refused)
		return refused;

	/* The call will fail as well, unless the warden's descriptor reaches where the path does not. */
	if (arrival.kind == FILE_MISSING)
		return errno == ENOENT ? NULL : from;
	return guard_arrival(guard, &arrival, false);
}

/* Under wider rules there may be settings to read that were closed. */
static void forget_rules(struct guard *guard)
{
	guard->guarded.ready = false;
	guard->guarded.tops.n = 0;
	buf_truncate(&guard->guarded.searched, 0);
}

const char *guard_check(struct guard *guard, const struct change *change)
{
	const char *at = change->at.path, *to = change->to.path, *refused;

	arena_release(&guard->check);
	guard->opening = guard->opening_former = NULL;
	if (guard->rules != guard->confinement->rules.at)
		forget_rules(guard);
	guard->rules = guard->confinement->rules.at;
	stage_update(&guard->stage);
	switch (change->kind) {
	case CHANGE_CREATE:
		return check_create(guard, change);
	case CHANGE_WRITE:
		return check_write(guard, at, change->opens);
	case CHANGE_ATTRIBUTES:
		return check_attributes(guard, at);
	case CHANGE_REMOVE:
		return check_remove(guard, at);
	case CHANGE_MOVE:
		return check_move(guard, at, to);
	case CHANGE_EXCHANGE:
		return (refused = check_move(guard, at, to)) ? refused : check_move(guard, to, at);
	case CHANGE_LINK:
		if (guard_kind(guard, at) != GUARDED_NOT)
			return at;
		return guard_arrival(guard, &(struct arrival){to, NULL, file_info(at).kind}, false);
	}
	return at;
}

int guard_created(struct guard *guard, int file)
{
	const char *path = guard->opening;

	guard->opening = NULL;
	return path && file >= 0 ? stage_add(&guard->stage, guard->opening_kind, path, guard->opening_former, file)
	                         : file;
}

const char *guard_settle(struct guard *guard)
{
	stage_finish(&guard->stage);
	return guard->stage.refused.n ? guard->stage.refused.at[--guard->stage.refused.n] : NULL;
}

int64_t guard_replacements(const struct guard *guard)
{
	return guard->stage.adopted;
}
