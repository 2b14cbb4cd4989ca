/* What git's settings mean, once they are read. */
#include "common/os/paths.h"
#include "rules/gitconfig.h"
#include "rules/lists.h"

static void write_quoted(struct buf *out, const char *text, size_t n)
{
	buf_puts(out, "\"");
	for (size_t i = 0; i < n; i++) {
		if (strchr("\"\\\n", text[i]))
			buf_puts(out, "\\");
		buf_add(out, text[i] == '\n' ? "n" : text + i, 1);
	}
	buf_puts(out, "\"");
}

void git_config_write(struct git_config config, struct buf *out)
{
	FOR_EACH (setting, config) {
		const char *first = strchr(setting->name, '.'), *last = strrchr(setting->name, '.');

		buf_printf(out, "[%.*s", (int)(first - setting->name), setting->name);
		if (first != last) {
			buf_puts(out, " ");
			write_quoted(out, first + 1, (size_t)(last - first) - 1);
		}
		buf_printf(out, "]\n\t%s = ", last + 1);
		write_quoted(out, setting->value, strlen(setting->value));
		buf_puts(out, "\n");
	}
}

bool git_setting_includes(const struct git_setting *setting)
{
	return str_eq(setting->name, "include.path") || glob_matches("includeif.*.path", setting->name);
}

const char *git_setting_path(const struct git_setting *setting, const char *base, const char *home, struct arena *arena)
{
	if (home && str_starts(setting->value, "~/"))
		return path_join(home, setting->value + 2, arena);
	return path_is_absolute(setting->value) ? setting->value : path_join(base, setting->value, arena);
}
