/* The warden lends the user's caches. Four tools also get a wrapper, in a folder that no command can write. */
#include "hands/policy/tools.h"

#include <sys/stat.h>
#include <unistd.h>

extern const char hands_policy_data_wrapper_sh[], hands_policy_data_gpg_sh[];

static bool is_on_path(const char *path, const char *program, struct arena *arena)
{
	struct strs folders = strs_split(path, ":", arena);

	FOR_EACH (folder, folders)
		if (access(path_join(*folder, program, arena), X_OK) == 0)
			return true;
	return false;
}

/* Only for tools that the user has, so that `command -v` stays true. Without its wrapper a tool still works. */
static void write_wrappers(const char *folder, const char *path, struct arena *arena)
{
	struct strs tools = STRS("cargo", "go", "gpg", "pnpm");

	folder_make(folder, IGNORED);
	FOR_EACH (tool, tools) {
		const char *wrapper = path_join(folder, *tool, arena);
		const char *script = str_eq(*tool, "gpg") ? hands_policy_data_gpg_sh : hands_policy_data_wrapper_sh;

		if (is_on_path(path, *tool, arena) && file_replace_unsynced(wrapper, bytes_of(script), IGNORED))
			chmod(wrapper, S_IRWXU);
	}
}

struct strs tools_variables(const struct policy *policy, UNUSED struct cap_list caps, struct strs env,
                            struct arena *arena)
{
	const char *folder = path_join(policy->out, "wrappers", arena), *path = env_get(env, "PATH");
	struct strs set = {0};

	if (!path || strchr(folder, ':'))
		return set;
	if (file_info(folder).kind == FILE_MISSING)
		write_wrappers(folder, path, arena);
	strs_add(arena, &set, arena_format(arena, "PATH=%s:%s", folder, path));
	return set;
}
