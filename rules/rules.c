/* Reading a confinement's rules: the longest that holds for a path decides. */
#include "rules/rules.h"

#include "common/os/paths.h"

static enum access least(enum access a, enum access b)
{
	return a < b ? a : b;
}

/* Whether the child of `folder` that leads to `path` is named .* */
static bool under_dotfile(const char *path, const char *folder)
{
	const char *rest = path + strlen(folder);

	return rest[*rest == '/'] == '.';
}

enum access rules_access(struct rule_list rules, const char *path, const struct rule **rule)
{
	const struct rule *best = NULL;

	FOR_EACH (each, rules)
		if (path_within(path, each->path) && (!best || strlen(each->path) >= strlen(best->path)))
			best = each;
	if (rule)
		*rule = best;
	if (!best)
		return ACCESS_NONE;
	if (best->hides_dotfiles && under_dotfile(path, best->path))
		return least(best->access, ACCESS_LIST);
	return best->access;
}

enum access rules_least_below(struct rule_list rules, const char *path)
{
	enum access lowest = rules_access(rules, path, NULL);

	FOR_EACH (each, rules)
		if (path_within(each->path, path))
			lowest = least(lowest, each->hides_dotfiles ? least(each->access, ACCESS_LIST) : each->access);
	return lowest;
}
