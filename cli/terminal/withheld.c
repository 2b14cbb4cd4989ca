#include "cli/terminal/withheld.h"

#include <ctype.h>

#include "common/text.h"
#include "rules/secrets.h"

struct withheld withheld_from(struct strs env, struct strs given, struct arena *arena)
{
	struct secret_signs signs = secret_signs(arena);
	struct strs names = withheld_names(&signs, env, arena);
	struct withheld withheld = {arena};

	FOR_EACH (name, names) {
		if (strs_has(given, *name))
			continue;
		strs_add(arena, &withheld.names, *name);
		if (credential_in(&signs, env_get(env, *name)).at)
			strs_add(arena, &withheld.addresses, *name);
	}
	return withheld;
}

static bool is_name_part(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(struct bytes text, struct bytes name)
{
	const char *end = text.at + text.n;

	for (const char *at = text.at; (at = text_find((struct bytes){at, (size_t)(end - at)}, name)); at += name.n)
		if ((at == text.at || !is_name_part(at[-1])) && (at + name.n == end || !is_name_part(at[name.n])))
			return true;
	return false;
}

void withheld_notice(struct withheld *withheld, struct bytes text)
{
	FOR_EACH (name, withheld->names)
		if (!strs_has(withheld->mentioned, *name) && mentions(text, bytes_of(*name)))
			strs_add(withheld->arena, &withheld->mentioned, *name);
}

const char *withheld_remedy(const char *name, struct arena *arena)
{
	return arena_format(arena, "store it with `waldo secret set %s --host HOST`, and pass --allow-secret %s", name,
	                    name);
}

const char *withheld_report(const struct withheld *withheld, bool explained)
{
	struct strs names = withheld->mentioned.n || explained ? withheld->mentioned : withheld->addresses;

	if (!names.n)
		return NULL;
	return arena_format(withheld->arena, "the command did not get %s, which look%s secret; if it needs %s, %s",
	                    strs_join(names, ", ", withheld->arena), names.n == 1 ? "s" : "",
	                    names.n == 1 ? "that" : "one",
	                    withheld_remedy(names.n == 1 ? names.at[0] : "NAME", withheld->arena));
}
