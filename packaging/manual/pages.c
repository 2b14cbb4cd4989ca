/* waldo(1) and waldo(5), as scdoc. */
#include "packaging/manual/manual.h"

static void add_text(struct buf *out, const char *text)
{
	for (; *text; text++) {
		bool starts_line = !out->n || strchr("\n\t", out->at[out->n - 1]);

		if (strchr("\\*_", *text) || (starts_line && strchr("-#;[|:.`", *text)))
			buf_puts(out, "\\");
		buf_add(out, text, 1);
	}
}

static void add_flag(struct buf *out, const struct flag *flag)
{
	if (flag->letter)
		buf_printf(out, "*-%c*, ", flag->letter);
	buf_printf(out, "*--%s*", flag->name);
	if (flag->value)
		buf_printf(out, " _%s_", flag->value);
	buf_puts(out, "\n\t");
	add_text(out, flag->help);
	buf_puts(out, "\n\n");
}

static void add_command(struct buf *out, const struct command *command)
{
	buf_printf(out, "## waldo%s%s%s%s\n\n", *command->name ? " " : "", command->name, command->operands ? " " : "",
	           command->operands ? command->operands : "");
	buf_printf(out, "%c", *command->summary - 'a' + 'A');
	add_text(out, command->summary + 1);
	buf_puts(out, command->opens_session ? ". It takes the flags under GRANTS too.\n\n" : ".\n\n");
	if (command->details) {
		add_text(out, command->details);
		buf_puts(out, "\n\n");
	}
	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		add_flag(out, flag);
	buf_printf(out, "```\n%s```\n\n", command->examples);
}

void manual_commands(struct buf *out, UNUSED struct arena *arena)
{
	buf_printf(out, "waldo(1)\n\n# NAME\n\nwaldo - %s\n\n", commands.at[0].summary);
	buf_puts(out, "# SYNOPSIS\n\n*waldo* [_COMMAND_] [_FLAG_...] [_OPERAND_...]\n\n# COMMANDS\n\n");
	FOR_EACH (command, commands)
		if (!command->alias)
			add_command(out, command);
	buf_puts(out, "# GRANTS\n\n");
	for (const struct flag *flag = session_flags; flag->name; flag++)
		add_flag(out, flag);
	buf_puts(out, "# SEE ALSO\n\n*waldo*(5), and the pages installed under _share/doc/waldo_.\n");
}

void manual_settings(struct buf *out, UNUSED struct arena *arena)
{
	struct setting_table settings = settings_table();

	buf_puts(out,
	         "waldo(5)\n\n# NAME\n\nwaldo - the settings in config.ini\n\n# DESCRIPTION\n\n"
	         "The file is _~/.config/waldo/config.ini_, or in *WALDO\\_HOME* if that is set. Each line is "
	         "_name_ = _value_. A flag comes before the environment, and that before the file.\n\n# SETTINGS\n\n");
	FOR_EACH (setting, settings) {
		buf_puts(out, "*");
		add_text(out, setting->name);
		buf_puts(out, *setting->fallback ? "* = " : "*");
		add_text(out, setting->fallback);
		buf_puts(out, setting->variable ? " (" : "");
		add_text(out, setting->variable ? setting->variable : "");
		buf_puts(out, setting->variable ? ")\n\t" : "\n\t");
		add_text(out, setting->help);
		buf_puts(out, "\n\n");
	}
	buf_puts(out, "# SEE ALSO\n\n*waldo*(1)\n");
}
