/* A server's `oauth` member, as the variables that `waldo-fetch login` reads. */
#include "confined/scribe/servers.h"

static const struct {
	const char *names, *variable, *before, *after;
	enum value_place place;
} members[] = {
        {"clientId", "CLIENT_ID", "", "", VALUE_PRIVATE},
        {"clientSecret", "CLIENT_SECRET", "", "", VALUE_PRIVATE},
        {"scope scopes", "SCOPE", "", "", VALUE_PUBLIC},
        {"callbackPort", "REDIRECT", "http://localhost:", "/callback", VALUE_PUBLIC},
        {"redirectUri redirectUrl", "REDIRECT", "", "", VALUE_PUBLIC},
};

/* The items of an array are joined by spaces. */
static const char *text_of(const json_t *value, enum value_place place, const struct servers_context *context,
                           struct arena *arena, struct err *err)
{
	struct strs words = {0};

	if (!json_is_array(value))
		return server_value(value, place, context, arena, err);
	EACH_ITEM (item, value) {
		strs_add(arena, &words, server_value(item, place, context, arena, err));
		if (!words.at[item_index])
			return NULL;
	}
	return strs_join(words, " ", arena);
}

bool oauth_variables(json_t *oauth, const struct servers_context *context, struct arena *arena, struct strs *env,
                     struct err *err)
{
	for (size_t i = 0; i < countof(members); i++) {
		const json_t *value = member_named(oauth, members[i].names);
		const char *text = value ? text_of(value, members[i].place, context, arena, err) : "";

		if (!text)
			return err_context(err, "oauth");
		if (*text)
			strs_add(arena, env,
			         arena_format(arena, "WALDO_MCP_%s=%s%s%s", members[i].variable, members[i].before,
			                      text, members[i].after));
	}
	return true;
}
