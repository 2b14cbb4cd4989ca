/* No warden lends the user's caches here, but a command's hosts are known at its start. One that has none can download
 * nothing, and reads the user's caches where they are. */
#include "hands/policy/tools.h"

static bool has(const char *folder, const char *name, struct arena *arena)
{
	return folder && file_info(path_join(folder, name, arena)).kind != FILE_MISSING;
}

struct strs tools_variables(UNUSED const struct policy *policy, struct cap_list caps, struct strs env,
                            struct arena *arena)
{
	const char *cargo = env_get(env, "WALDO_USERS_CARGO_HOME"), *modules = env_get(env, "WALDO_USERS_GOMODCACHE");
	struct strs set = {0};

	if (caps_have(caps, CAP_HOST))
		return set;
	if ((has(cargo, "registry", arena) || has(cargo, "git", arena)) &&
	    !has(env_get(env, "CARGO_HOME"), "registry", arena))
		strs_add(arena, &set, arena_format(arena, "CARGO_HOME=%s", cargo));
	if (has(modules, "cache/download", arena))
		strs_add(arena, &set, arena_format(arena, "GOPROXY=file://%s/cache/download,off", modules));
	return set;
}
