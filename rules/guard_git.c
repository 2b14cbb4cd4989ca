/* Whether what a command wrote may become one of git's own files. */
#include "rules/guard_git.h"

#include "common/os/paths.h"
#include "rules/gitconfig.h"
#include "rules/rules.h"

extern const char rules_data_git_harmless_txt[];

/* Whether `path` is in the entry `name` of a git folder. With "", whether it is in a git folder at all. */
static bool is_in_git_folder(const char *path, const char *name, struct arena *arena)
{
	for (const char *folder; (folder = path_parent(path, arena)); path = folder)
		if ((!*name || str_eq(path_name(path), name)) && is_git_folder(folder, NULL))
			return true;
	return false;
}

/* Whether the command could fill this folder itself, with no question. */
static bool is_plain_folder(struct guarded *guarded, const char *folder, struct arena *arena)
{
	struct rule_list rules = guarded->confinement->rules;
	const struct rule *rule;

	return rules_access(rules, folder, &rule) == ACCESS_WRITE && !rule->scratch && !rule->shared &&
	       !str_eq(folder, rule->path) && rules_least_below(rules, folder) == ACCESS_WRITE &&
	       !is_git_folder(folder, NULL) && !is_in_git_folder(folder, "", arena) &&
	       guarded_match(guarded, folder).kind == GUARDED_NOT && !guarded_below(guarded, folder, arena).n;
}

/* A submodule's settings name its work tree, where the user's next checkout writes. That may be a visible folder
 * of the superproject's, or a plain one that is hidden or in another worktree. */
static bool is_submodule_tree(struct guarded *guarded, const struct git_setting *setting, const char *path,
                              struct arena *arena)
{
	const char *modules = strstr(path, "/.git/modules/");
	struct finder finder = {arena};

	if (*setting->value == '~')
		return false;

	struct found tree = finder_find(&finder, git_setting_path(setting, path_parent(path, arena), "", arena));
	size_t top = modules ? (size_t)(modules - path) : 0;

	if (tree.links.n || rules_access(guarded->confinement->rules, tree.path, NULL) < ACCESS_WRITE)
		return false;
	if (modules && strncmp(tree.path, path, top + 1) == 0 && !glob_matches("*/.*", tree.path + top))
		return true;
	return is_in_git_folder(path, "modules", arena) && !path_within(path, tree.path) &&
	       is_plain_folder(guarded, tree.path, arena);
}

/* An approval of a guarded folder of hooks is also one to have git run them. */
static bool is_approved_hooks(struct guarded *guarded, const struct git_setting *setting, const char *path,
                              struct arena *arena)
{
	if (!glob_matches("*/.git/config", path) || !globs_match(STRS(".husky", ".husky/_"), setting->value))
		return false;

	const char *hooks = path_join(path_parent(path_parent(path, arena), arena), setting->value, arena);

	return strs_has(guarded->confinement->unguarded, hooks);
}

/* Even a harmless key takes "!command", an option, or "helper::address". */
static bool value_harmless(const char *value)
{
	const char *colon = strpbrk(value, ":/ ");

	return *value != '!' && *value != '-' && !(colon && str_starts(colon, "::"));
}

static bool settings_harmless(struct guarded *guarded, struct bytes text, const char *path, const char *replaced,
                              struct arena *arena)
{
	struct strs harmless = list_entries(rules_data_git_harmless_txt, (struct strs){0}, arena);
	struct git_config before = replaced ? git_file_load(NULL, replaced, NULL, arena) : (struct git_config){0},
	                  after;
	size_t next = 0;

	if (!git_config_parse(text, arena, &after))
		return false;
	FOR_EACH (setting, after) {
		if (globs_match(harmless, setting->name) && value_harmless(setting->value))
			continue;
		if (str_eq(setting->name, "core.worktree") && is_submodule_tree(guarded, setting, path, arena))
			continue;
		if (str_eq(setting->name, "core.hookspath") && is_approved_hooks(guarded, setting, path, arena))
			continue;

		/* The user's own settings stay in their order, since the last one wins. */
		while (next < before.n &&
		       !(str_eq(before.at[next].name, setting->name) && str_eq(before.at[next].value, setting->value)))
			next++;
		if (next++ >= before.n)
			return false;
	}
	return true;
}

/* It may lead only to a worktree's or submodule's part of a repository that is itself guarded. */
static bool pointer_harmless(struct bytes text, const char *path, struct rule_list rules, struct arena *arena)
{
	const char *target = git_pointer(text, "gitdir: ", path_parent(path, arena), arena);
	struct finder finder = {arena};
	const struct rule *rule;

	if (!target)
		return false;

	struct found found = finder_find(&finder, target);

	rules_access(rules, found.path, &rule);
	return !found.links.n && rule && !rule->scratch && !rule->shared &&
	       (strstr(found.path, ".git/worktrees/") || strstr(found.path, ".git/modules/") ||
	        is_in_git_folder(path_parent(found.path, arena) ?: "/", "worktrees", arena));
}

bool git_file_harmless(struct guarded *guarded, enum guarded_kind kind, struct bytes text, const char *path,
                       const char *replaced)
{
	OWNED(arena) struct arena arena = {0};

	if (kind == GUARDED_SETTINGS)
		return settings_harmless(guarded, text, path, replaced, &arena);
	if (kind == GUARDED_DOT_GIT)
		return pointer_harmless(text, path, guarded->confinement->rules, &arena);
	return str_eq(git_pointer(text, "", ".", &arena), "./../..");
}
