#include "common/settings/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "common/os/file.h"
#include "common/reserve.h"
#include "common/settings/settings_text.h"
#include "common/text.h"

static const struct setting table[] = {
#define SETTING(name, type, fallback, variable, help) \
	{#name, SETTING_##type, fallback, variable, help, offsetof(struct settings, name)},
#include "common/settings/all.def"
#undef SETTING
};

struct setting_table settings_table(void)
{
	return (struct setting_table){table, countof(table)};
}

const struct setting *setting_find(const char *name, struct err *err)
{
	OWNED(mem) char *plain = xstrdup(name);
	const char *names[countof(table)];

	for (char *c = plain; *c; c++)
		*c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
	for (size_t i = 0; i < countof(table); i++) {
		if (str_eq(table[i].name, plain))
			return &table[i];
		names[i] = table[i].name;
	}

	const char *closest = text_closest(plain, (struct strs){names, countof(names)});

	if (strstr(plain, "api_key") || strstr(plain, "apikey"))
		err_set(err, ERR_INVALID,
		        "a key does not belong in the settings; store it with `waldo secret set NAME`");
	else if (closest)
		err_set(err, ERR_INVALID, "there is no setting \"%s\"; did you mean \"%s\"?", name, closest);
	else
		err_set(err, ERR_INVALID, "there is no setting \"%s\"; `waldo config` lists them", name);
	return NULL;
}

static bool is_one_of(const char *text, struct strs words)
{
	FOR_EACH (word, words)
		if (strcasecmp(text, *word) == 0)
			return true;
	return false;
}

static void add_items(struct strs *list, const char *text, struct arena *arena)
{
	struct strs parts = strs_split(text, ",", arena);

	FOR_EACH (part, parts) {
		const char *item = value_trimmed(bytes_of(*part), arena);

		if (*item && !strs_has(*list, item))
			strs_add(arena, list, item);
	}
}

static bool assign(struct settings *settings, const struct setting *setting, const char *value, struct arena *arena,
                   struct err *err)
{
	void *slot = (char *)settings + setting->offset;

	value = value_trimmed(bytes_of(value), arena);
	switch (setting->type) {
	case SETTING_TEXT:
		*(const char **)slot = *value ? value : NULL;
		return true;
	case SETTING_LIST:
		add_items(slot, value, arena);
		return true;
	case SETTING_COUNT:
	case SETTING_SIZE:
		return value_number(setting, value, slot, err);
	default:
		*(bool *)slot = is_one_of(value, STRS("yes", "true", "on", "1"));
		return *(bool *)slot || is_one_of(value, STRS("no", "false", "off", "0")) ||
		       err_set(err, ERR_INVALID, "%s takes yes or no, not \"%s\"", setting->name, value);
	}
}

bool settings_set(struct settings *settings, const char *name, const char *value, struct arena *arena, struct err *err)
{
	const struct setting *setting = setting_find(name, err);

	return setting && assign(settings, setting, value, arena, err);
}

static bool load_file(struct settings *settings, const char *file, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf text = {0};

	if (!file_read(file, CONFIG_MAX_BYTES, &text, err))
		return err->code == ERR_NOT_FOUND;
	return settings_read(settings, buf_bytes(&text), file, arena, err);
}

/* The settings that say where a model is, and how its key is found. */
struct server {
	const char **provider, **base_url, **key_variable, **key_command;
};

#define SERVER_IN(of, prefix) \
	((struct server){&(of)->prefix##provider, &(of)->prefix##base_url, &(of)->prefix##key_variable, \
	                 &(of)->prefix##key_command})

/* A fallback that names no server is at the first model's. */
static struct server placed(struct server fallback, struct server first)
{
	return *fallback.provider || *fallback.base_url
	               ? fallback
	               : (struct server){first.provider, first.base_url, fallback.key_variable, fallback.key_command};
}

/* The file's address and key belong to the file's provider, so another service that a flag or a variable names gets
 * neither. A mere wire format stays with the file's address. What a command prints may open a whole account, so that
 * follows to no other address either. Returns whether the file's command is left with no server at all. */
static bool leave_filed_server(struct server set, struct server filed)
{
	const struct model_service *now = model_service_of(*set.provider), *then = model_service_of(*filed.provider);
	bool unplaced = !*filed.provider && !*filed.base_url;
	bool other = now && now != then && !(then && now->name && str_eq(now->name, then->name));

	if (other && now->word && *set.base_url == *filed.base_url)
		*set.base_url = NULL;

	bool stays = *set.base_url && (unplaced || str_eq(*set.base_url, *filed.base_url));
	bool left = other && !stays && (!unplaced || now->word);
	bool has_other_key = *set.key_variable && *set.key_variable != *filed.key_variable;
	bool has_filed_command = *set.key_command && *set.key_command == *filed.key_command;

	if (left && !has_other_key)
		*set.key_variable = NULL;
	if (has_filed_command && (left || has_other_key || (*set.base_url && !stays)))
		*set.key_command = NULL;
	return has_filed_command && unplaced && !stays && !has_other_key;
}

static void leave_filed_servers(struct settings *settings, struct settings *filed)
{
	struct server first = SERVER_IN(settings, ), filed_first = SERVER_IN(filed, );
	bool first_is_stray = leave_filed_server(first, filed_first);
	bool second_is_stray = leave_filed_server(placed(SERVER_IN(settings, fallback_), first),
	                                          placed(SERVER_IN(filed, fallback_), filed_first));

	settings->has_stray_key_command = first_is_stray || second_is_stray;
}

const char *settings_respelled(const char *flag, struct arena *arena)
{
	size_t n = strcspn(flag, "=");
	const struct setting *setting = setting_find(value_trimmed((struct bytes){flag, n}, arena), IGNORED);

	return setting ? arena_format(arena, "%s%s", setting->name, flag + n) : flag;
}

bool settings_load(struct settings *settings, const char *file, struct strs env, struct strs flags, struct arena *arena,
                   struct err *err)
{
	*settings = (struct settings){0};
	for (size_t i = 0; i < countof(table); i++)
		if (!assign(settings, &table[i], table[i].fallback, arena, err))
			return false;
	if (file && !load_file(settings, file, arena, err))
		return false;

	struct settings filed = *settings;

	for (size_t i = 0; i < countof(table); i++) {
		const char *value = table[i].variable ? env_get(env, table[i].variable) : NULL;

		if (!str_empty(value) && !assign(settings, &table[i], value, arena, err))
			return err_context(err, "%s", table[i].variable);
	}
	FOR_EACH (flag, flags) {
		const char *equals = strchr(*flag, '=');

		if (!equals)
			return err_set(err, ERR_INVALID, "expected name=value, not \"%s\"", *flag);
		if (!settings_set(settings, value_trimmed((struct bytes){*flag, (size_t)(equals - *flag)}, arena),
		                  equals + 1, arena, err))
			return false;
	}
	leave_filed_servers(settings, &filed);
	return true;
}

static void show_size(int64_t size, struct buf *out)
{
	static const char *const suffixes[] = {"", "K", "M", "G", "T"};
	size_t unit = 0;

	for (; size && size % KIB == 0 && unit + 1 < countof(suffixes); unit++)
		size /= KIB;
	if (size == SIZE_AUTO)
		buf_puts(out, "auto");
	else
		buf_printf(out, "%" PRId64 "%s", size, suffixes[unit]);
}

void settings_show(const struct settings *settings, const struct setting *setting, struct buf *out)
{
	const void *slot = (const char *)settings + setting->offset;
	const struct strs *list = slot;

	switch (setting->type) {
	case SETTING_TEXT:
		buf_puts(out, *(const char *const *)slot ? *(const char *const *)slot : "");
		break;
	case SETTING_COUNT:
		buf_printf(out, "%" PRId64, *(const int64_t *)slot);
		break;
	case SETTING_SIZE:
		show_size(*(const int64_t *)slot, out);
		break;
	case SETTING_SWITCH:
		buf_puts(out, *(const bool *)slot ? "yes" : "no");
		break;
	case SETTING_LIST:
		for (size_t i = 0; i < list->n; i++)
			buf_printf(out, "%s%s", i ? ", " : "", list->at[i]);
		break;
	}
}

struct strs settings_changed(const struct settings *settings, struct arena *arena)
{
	struct strs changed = {0};

	for (size_t i = 0; i < countof(table); i++) {
		OWNED(buf) struct buf value = {0};

		settings_show(settings, &table[i], &value);
		if (!str_eq(buf_text(&value), table[i].fallback))
			strs_add(arena, &changed, arena_format(arena, "%s=%s", table[i].name, buf_text(&value)));
	}
	return changed;
}

/* As in the model's name for a tool, which is the one that the user is shown. */
static int folded(char c)
{
	return !c || c == '-' || isalnum((unsigned char)c) ? tolower((unsigned char)c) : '_';
}

static bool names_tool(struct strs patterns, const char *name)
{
	FOR_EACH (pattern, patterns) {
		const char *want = *pattern, *have = name;

		for (; *want && !str_eq(want, "*") && folded(*want) == folded(*have); want++)
			have++;
		if (str_eq(want, "*") || (!*want && !*have))
			return true;
	}
	return false;
}

bool tools_allow(struct strs only, struct strs denied, const char *name)
{
	return (!only.n || names_tool(only, name)) && !names_tool(denied, name);
}

bool settings_allow_tool(const struct settings *settings, const char *name)
{
	if (str_eq(name, "search") && !settings->search_service && !settings->search_url)
		return false;
	return tools_allow(settings->tools, settings->tools_denied, name);
}
