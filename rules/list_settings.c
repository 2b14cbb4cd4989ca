#include "rules/list_settings.h"

#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/lists.h"

/* What is wrong with an entry, or NULL. A `guarded` one may be relative, and may end with a star for a folder's files.
 */
static const char *fault_of(const char *entry, bool guarded, const char *home, struct strs env, struct arena *arena)
{
	struct strs spelled = list_expand(STRS(entry), home, env, arena);

	if (!spelled.n)
		return "its variable is not set to an absolute path; set it, or write the path out";

	const char *path = spelled.at[0];
	bool absolute = path_is_absolute(path);

	if (*path == '~')
		return "there is no such user; write ~/ for your own home";
	if (*path == '%')
		return "a variable is written $NAME";
	if (!absolute && !guarded)
		return "it is relative, and a setting holds in every folder; begin it with / or ~/";
	if (!absolute && (globs_match(STRS("..", "../*", "*/..", "*/../*"), path) || !path[strspn(path, "./*")]))
		return "a relative path must name something inside a folder, such as deploy.sh";
	if (guarded && str_eq(path_name(path), "*"))
		path = path_parent(path, arena);
	if (absolute && file_info(path).kind != FILE_MISSING)
		return NULL;
	if (strpbrk(path, absolute ? "*?[{" : "*?{") && !strstr(path, "${"))
		return "patterns are not understood; name the folder, or each file";
	return strchr(path, '$') ? "a variable can stand only at the start" : NULL;
}

static bool check(const char *name, struct strs entries, const char *home, struct strs env, struct err *err)
{
	OWNED(arena) struct arena arena = {0};

	FOR_EACH (entry, entries) {
		const char *fault = fault_of(*entry, str_eq(name, "guarded"), home, env, &arena);

		if (fault)
			return err_set(err, ERR_CONFIG, "the setting %s cannot take \"%s\": %s", name, *entry, fault);
	}
	return true;
}

bool list_settings_check(const struct settings *settings, const char *home, struct strs env, struct err *err)
{
	return check("secret_stores", settings->secret_stores, home, env, err) &&
	       check("toolchains", settings->toolchains, home, env, err) &&
	       check("guarded", settings->guarded, home, env, err);
}
