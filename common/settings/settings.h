/* Settings: flags, then the environment, then the one config file. Each is a row in settings/. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"
#include "common/err.h"
#include "common/providers.h"

/* COUNT is a whole number; one whose name ends in _tokens may be written 128k. SIZE is bytes, written 512K, 64M or
 * 1.5G, or SIZE_AUTO where the default is `auto`. LIST is separated by commas, and repeated lines add up. An empty TEXT
 * is NULL. */
typedef const char *setting_TEXT;
typedef int64_t setting_COUNT;
typedef int64_t setting_SIZE;
typedef bool setting_SWITCH;
typedef struct strs setting_LIST;

struct settings {
#define SETTING(name, type, fallback, variable, help) setting_##type name;
#include "common/settings/all.def"
#undef SETTING
	bool has_stray_key_command; /* the file has one, and nothing says which server it is for */
};

/* Those of policy.def that give a command more than its workspace, or keep less for undo, as patterns of name=value. */
#define SETTINGS_THAT_OPEN "read_home=*", "allow_hosts=*", "toolchains=*", "rebuildable=*"

enum setting_type { SETTING_TEXT, SETTING_COUNT, SETTING_SIZE, SETTING_SWITCH, SETTING_LIST };

struct setting {
	const char *name;
	enum setting_type type;
	const char *fallback, *variable, *help; /* `variable` may be NULL */
	size_t offset;
};

struct setting_table {
	const struct setting *at;
	size_t n;
};

struct setting_table settings_table(void);

/* Ignores letter case, and takes '-' for '_'. The error suggests the nearest name. */
const struct setting *setting_find(const char *name, struct err *err);

/* `file` may be NULL or missing. `flags` are name=value. A bad line is named with its number. */
bool settings_load(struct settings *settings, const char *file, struct strs env, struct strs flags, struct arena *arena,
                   struct err *err);
bool settings_set(struct settings *settings, const char *name, const char *value, struct arena *arena, struct err *err);

/* Loading takes any word, so that a misspelt provider stops only what needs a model. These refuse one: in any
 * setting, or in the lists of tools, where it would leave a tool on. */
bool settings_check_words(const struct settings *settings, struct err *err);
bool settings_check_tools(const struct settings *settings, struct err *err);

/* Appends the value as the config file would spell it. */
void settings_show(const struct settings *settings, const struct setting *setting, struct buf *out);

/* A flag's name=value with the setting's own spelling of its name, so that what looks for one finds it. A wrong one
 * stays as it is, for settings_load to explain. */
const char *settings_respelled(const char *flag, struct arena *arena);

/* Those that differ from their defaults, as `flags` for another process's settings_load. */
struct strs settings_changed(const struct settings *settings, struct arena *arena);

/* The names in both lists ignore case, take '_' for any other sign but '-', and may end with a '*'. An empty `only` is
 * all. */
bool tools_allow(struct strs only, struct strs denied, const char *name);

/* By `tools` and `tools_denied`. `search` needs a service too. */
bool settings_allow_tool(const struct settings *settings, const char *name);
