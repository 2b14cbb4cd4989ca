/* The repository that the workspace is part of. A command or an archive can put a .git anywhere in the workspace, so
 * one that leads out of its working tree counts only if the git folder there points back. */
#include "hands/policy/state.h"
#include "rules/system.h"

/* What cannot be made sense of might name any file, as one that is too large might. */
struct git_config load_git(void *parser, const char *path, const char *pointer, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};
	struct text_read reading;
	struct err err;

	if (!file_read(path, GIT_CONFIG_MAX_BYTES, &text, &err))
		return (struct git_config){.too_large = err.code == ERR_LIMIT};
	if (!parser_read(parser, &(struct read_text){TEXT_GIT, buf_bytes(&text), pointer}, arena, &reading, &err))
		return (struct git_config){.too_large = true};
	return (struct git_config){reading.settings.at, reading.settings.n};
}

/* Where the last setting `key` of the file `name` in `folder` leads; NULL if there is none. */
static const char *follow(const struct policy *policy, const char *folder, const char *name, const char *pointer,
                          const char *key, struct arena *arena)
{
	const char *file = path_join(folder, name, arena), *path = NULL;

	if (file_info(file).kind != FILE_REGULAR)
		return NULL;

	struct git_config config = load_git(policy->spec.workspaces_parser, file, pointer, arena);

	FOR_EACH (setting, config)
		if (str_eq(setting->name, key))
			path = git_setting_path(setting, folder, NULL, arena);
	return path ? finder_find(&(struct finder){arena}, path).path : NULL;
}

/* The git folder that a linked worktree shares with the others, or a submodule's. NULL if it does not know `top`. */
static const char *git_folder_apart(const struct policy *policy, const char *top, struct arena *arena)
{
	const char *own = follow(policy, top, ".git", "gitdir: ", "core.gitdir", arena);
	const char *above = own ? path_parent(own, arena) : NULL;

	if (!above || path_within(own, top))
		return NULL;
	if (str_eq(path_name(above), "worktrees") &&
	    str_eq(follow(policy, own, "gitdir", "", "core.gitdir", arena), path_join(top, ".git", arena)))
		return path_parent(above, arena);
	return str_eq(follow(policy, own, "config", NULL, "core.worktree", arena), top) ? own : NULL;
}

/* A repository of dotfiles, at home or in one of its hidden entries, is no project. */
static bool may_open(const struct policy *policy, const char *folder, struct arena *arena)
{
	const struct survey *survey = &policy->survey;
	const char *home = policy->spec.paths->home;
	const struct strs too_wide[] = {STRS(home), survey->shared, survey->closed, system_layout()->managed};

	for (size_t i = 0; i < countof(too_wide); i++)
		FOR_EACH (each, too_wide[i])
			if (path_within(*each, folder))
				return false;
	return !(*path_name(folder) == '.' && str_eq(path_parent(folder, arena), home)) &&
	       !path_within_any(folder, survey->own) && !path_within_any(folder, survey->stores) &&
	       system_is_mine(folder);
}

void survey_repository(struct policy *policy)
{
	struct arena *arena = &policy->survey.arena;
	const char *top = policy->spec.workspace, *folder;
	enum file_kind kind;

	while ((kind = file_info(folder = path_join(top, ".git", arena)).kind) == FILE_MISSING)
		if (!(top = path_parent(top, arena)))
			return;
	if (!may_open(policy, top, arena))
		return;
	if (kind != FILE_FOLDER)
		folder = git_folder_apart(policy, top, arena);
	if (!folder || file_info(path_join(folder, "objects", arena)).kind == FILE_MISSING ||
	    !may_open(policy, folder, arena))
		return;
	policy->survey.repository = top;
	strs_add(arena, &policy->survey.git_folders, folder);
}

/* The workspace may have become one since the survey. */
const char *policy_repository(const struct policy *policy, struct arena *arena)
{
	const char *workspace = policy->spec.workspace;

	if (file_info(path_join(workspace, ".git", arena)).kind == FILE_FOLDER && may_open(policy, workspace, arena))
		return workspace;
	return arena_text(arena, policy->survey.repository);
}
