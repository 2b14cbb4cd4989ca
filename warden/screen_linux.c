#include "warden/screen.h"

#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/lists.h"
#include "rules/rules.h"
#include "warden/read.h"

/* What the workspace's commands have in a shared folder is not screened. */
static const struct rule *screening_rule(const struct trap *trap, const struct target *target)
{
	const struct rule *rule;

	rules_access(trap->confinement->rules, target->path, &rule);
	return rule->screened && !rule->shared ? rule : NULL;
}

static bool is_screened_throughout(const struct trap *trap, const struct target *target)
{
	FOR_EACH (rule, trap->confinement->rules)
		if (!rule->screened && path_within(rule->path, target->path))
			return false;
	return screening_rule(trap, target);
}

/* The first secret below a folder, or the first place that cannot be looked at; NULL if there is neither. */
static const char *find_secret_below(struct trap *trap, const struct rule *rule, const char *top)
{
	struct strs folders = {0};

	for (strs_add(trap->arena, &folders, top); folders.n;) {
		OWNED(arena) struct arena arena = {0};
		OWNED(target) struct target target = NO_TARGET;
		const char *folder = folders.at[--folders.n];
		struct strs names = {0};

		if ((target.dir = open_exactly(folder, O_PATH | O_DIRECTORY)) < 0 ||
		    !folder_list(fd_path(target.dir).text, &arena, &names, IGNORED))
			return folder;
		FOR_EACH (name, names) {
			target.name = *name;
			target.path = path_join(folder, *name, &arena);
			target.exists = fstatat(target.dir, *name, &target.info, AT_SYMLINK_NOFOLLOW) == 0;
			if (!target.exists || read_finds_secret(trap, rule, &target))
				return arena_text(trap->arena, target.path);
			if (S_ISDIR(target.info.st_mode))
				strs_add(trap->arena, &folders, arena_text(trap->arena, target.path));
		}
	}
	return NULL;
}

/* It was looked at before the journal's lock was taken. */
static bool has_changed(const struct target *target)
{
	struct stat now;

	return fstatat(target->dir, target->name, &now, AT_SYMLINK_NOFOLLOW) != 0 || !same_file(&now, &target->info);
}

static int screen_move(struct trap *trap, struct edit *edit, const struct target *from, const struct target *to)
{
	const struct rule *rule = screening_rule(trap, from);
	bool stays_screened = rule && is_screened_throughout(trap, to);

	if (rule && has_changed(from))
		return TRAP_AGAIN;
	if (rule && S_ISDIR(from->info.st_mode)) {
		const char *secret = stays_screened ? NULL : find_secret_below(trap, rule, from->path);

		return secret ? trap_deny(trap, CAP_READ, secret) : 0;
	}
	if (!rule || !read_finds_secret(trap, rule, from))
		return read_awaits_mask(trap, from) ? TRAP_ANSWERED : 0;

	struct target renamed = *from;

	renamed.path = to->path;
	edit->secret = true;
	return stays_screened && read_finds_secret(trap, rule, &renamed) ? 0 : trap_deny(trap, CAP_WRITE, from->path);
}

int screen_edit(struct trap *trap, struct edit *edit)
{
	const struct rule *rule = edit->change.kind == CHANGE_WRITE ? screening_rule(trap, edit->at) : NULL;

	if (rule && has_changed(edit->at))
		return TRAP_AGAIN;
	if (rule && read_finds_secret(trap, rule, edit->at))
		return trap_deny(trap, CAP_WRITE, edit->at->path);
	if (!edit->to)
		return 0;
	int failure = screen_move(trap, edit, edit->at, edit->to);

	return failure || edit->change.kind != CHANGE_EXCHANGE ? failure : screen_move(trap, edit, edit->to, edit->at);
}
