/* A systemd user unit, or an XDG autostart entry where no user manager answers. */
#include "cli/service/login.h"

#include "common/os/file.h"
#include "common/os/process.h"
#include "common/text.h"

#define UNIT "waldo.service"

extern const char cli_service_data_unit_txt[], cli_service_data_autostart_txt[];

static const char *config_path(struct cli *cli, const char *below)
{
	const char *base = env_get(cli->env, "XDG_CONFIG_HOME");

	return base && path_is_absolute(base) ? arena_format(&cli->arena, "%s/%s", base, below)
	                                      : arena_format(&cli->arena, "%s/.config/%s", cli->paths.home, below);
}

static const char *unit_path(struct cli *cli)
{
	return config_path(cli, "systemd/user/" UNIT);
}

static const char *autostart_path(struct cli *cli)
{
	return config_path(cli, "autostart/waldo.desktop");
}

static bool systemctl(struct strs argv, bool quietly)
{
	struct process_spec spec = {argv, .stdio = {NO_HANDLE, NO_HANDLE, quietly ? NO_HANDLE : os_stdio(OS_STDERR)}};
	int64_t pid;

	return process_start(&spec, &pid, IGNORED) && process_wait(pid, true) == 0;
}

static bool has_user_manager(void)
{
	return systemctl(STRS("systemctl", "--user", "show-environment"), true);
}

/* At login the pair must find the folders that this terminal's does. */
static struct strs start_command(struct cli *cli)
{
	struct strs names = STRS("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"), argv = {0};
	struct arena *arena = &cli->arena;

	strs_add(arena, &argv, "/usr/bin/env");
	if (!str_empty(env_get(cli->env, "WALDO_HOME")))
		strs_add(arena, &argv, arena_format(arena, "WALDO_HOME=%s", cli->paths.state));
	FOR_EACH (name, names)
		if (!str_empty(env_get(cli->env, *name)))
			strs_add(arena, &argv, arena_format(arena, "%s=%s", *name, env_get(cli->env, *name)));
	strs_add(arena, &argv, paths_program(&cli->paths, "waldo", arena));
	strs_add(arena, &argv, "start");
	return argv;
}

/* Both formats quote a word, double a percent sign, and escape with backslashes. A desktop entry is
 * unescaped twice, and systemd doubles a dollar sign where it takes a backslash. */
static bool add_word(struct buf *out, const char *word, bool desktop, struct err *err)
{
	OWNED(buf) struct buf visible = {0};

	text_visible_line(&visible, bytes_of(word));
	if (!str_eq(visible.at, word))
		return err_set(err, ERR_INVALID,
		               "%s has a character that a login entry cannot hold; use another folder", visible.at);
	buf_puts(out, "\"");
	for (; *word; word++) {
		if (*word == '%' || (*word == '$' && !desktop))
			buf_add(out, word, 1);
		else if (strchr(desktop ? "\"`$\\" : "\"\\", *word))
			buf_puts(out, !desktop ? "\\" : *word == '\\' ? "\\\\\\" : "\\\\");
		buf_add(out, word, 1);
	}
	buf_puts(out, "\"");
	return true;
}

static bool write_entry(struct cli *cli, const char *path, bool desktop, struct err *err)
{
	struct strs argv = start_command(cli);
	OWNED(buf) struct buf text = {0};

	buf_puts(&text, desktop ? cli_service_data_autostart_txt : cli_service_data_unit_txt);
	buf_puts(&text, desktop ? "Exec=" : "ExecStart=");
	FOR_EACH (word, argv) {
		if (!add_word(&text, *word, desktop, err))
			return false;
		buf_puts(&text, word + 1 < argv.at + argv.n ? " " : "\n");
	}
	return folder_make(arena_copy(&cli->arena, path, (size_t)(strrchr(path, '/') - path)), err) &&
	       file_replace(path, buf_bytes(&text), err);
}

struct login_entry login_find(struct cli *cli)
{
	if (file_info(unit_path(cli)).kind != FILE_MISSING)
		return (struct login_entry){"systemd", unit_path(cli)};
	if (file_info(autostart_path(cli)).kind != FILE_MISSING)
		return (struct login_entry){"autostart", autostart_path(cli)};
	return (struct login_entry){0};
}

bool login_install(struct cli *cli, struct err *err)
{
	if (cli_has(cli, "firewall"))
		return err_set(err, ERR_INVALID,
		               "--firewall is for Windows; on Linux the kernel already keeps hands off the network");
	if (!login_uninstall(cli, err))
		return false;
	if (!has_user_manager())
		return write_entry(cli, autostart_path(cli), true, err);
	if (!write_entry(cli, unit_path(cli), false, err))
		return false;
	return (systemctl(STRS("systemctl", "--user", "daemon-reload"), false) &&
	        systemctl(STRS("systemctl", "--user", "--quiet", "enable", "--now", UNIT), false)) ||
	       err_set(err, ERR_FAILED, "systemd did not start %s; `systemctl --user status waldo` says why",
	               unit_path(cli));
}

bool login_uninstall(struct cli *cli, struct err *err)
{
	bool had_unit = file_info(unit_path(cli)).kind != FILE_MISSING;

	/* The link is what `systemctl enable` made; removing it works with no manager to ask, too. */
	if (!file_remove(config_path(cli, "systemd/user/default.target.wants/" UNIT), err) ||
	    !file_remove(unit_path(cli), err) || !file_remove(autostart_path(cli), err))
		return false;
	if (had_unit)
		systemctl(STRS("systemctl", "--user", "daemon-reload"), true);
	return true;
}
