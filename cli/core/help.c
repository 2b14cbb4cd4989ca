/* --help, and waldo help. */
#include "cli/core/arguments.h"
#include "cli/os/terminal.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/palette.h"
#include "cli/terminal/print.h"

#define TERM_COLUMNS 26
#define WIDEST_PAGE 100

struct page {
	struct buf text;
	struct arena arena;
	const struct palette *palette;
	size_t columns;
};

static void add_heading(struct page *page, const char *heading)
{
	buf_printf(&page->text, "\n%s%s%s\n", page->palette->bold, heading, page->palette->reset);
}

static void add_entry(struct page *page, const char *term, const char *meaning)
{
	const char *indent = arena_format(&page->arena, "  %*s", TERM_COLUMNS, "");
	const char *first =
	        arena_format(&page->arena, "  %s%-*s%s", page->palette->cyan, TERM_COLUMNS, term, page->palette->reset);

	if (strlen(term) + 2 > TERM_COLUMNS) {
		buf_printf(&page->text, "%s\n", first);
		first = indent;
	}
	layout_wrap(&page->text, bytes_of(meaning), first, indent, page->columns);
}

static void add_commands(struct page *page, const char *parent)
{
	bool any = false;

	FOR_EACH (command, commands) {
		if (*parent ? !command_is_child(command, parent) : !*command->name || command->alias)
			continue;
		if (!any)
			add_heading(page, "Commands");
		any = true;
		add_entry(page, command->name, command->summary);
	}
}

static void add_flags(struct page *page, const struct command *command)
{
	struct flag_list flags = command_flags(command, &page->arena);

	add_heading(page, "Flags");
	FOR_EACH (each, flags) {
		const struct flag *flag = *each;
		OWNED(buf) struct buf term = {0};

		if (flag->letter)
			buf_printf(&term, "-%c, ", flag->letter);
		buf_printf(&term, "--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
		add_entry(page, buf_text(&term), flag->help);
	}
}

static void add_examples(struct page *page, const char *examples)
{
	add_heading(page, "Examples");
	for (struct bytes rest = bytes_of(examples); rest.n;) {
		struct bytes line = layout_take_line(&rest);

		buf_printf(&page->text, "  %.*s\n", (int)line.n, line.at);
	}
}

static void add_usage(struct page *page, const struct command *command)
{
	const char *operands = command->operands;

	add_heading(page, "Usage");
	if (*command->name)
		buf_printf(&page->text, "  waldo %s [FLAGS]%s%s\n", command->name, operands ? " " : "",
		           operands ? operands : "");
	else
		buf_puts(&page->text, "  waldo [FLAGS]\n  waldo COMMAND [FLAGS] ...\n");
	if (command->details) {
		buf_puts(&page->text, "\n");
		layout_wrap(&page->text, bytes_of(command->details), "", "", page->columns);
	}
}

int help_print(const struct command *command)
{
	size_t columns = handle_is_terminal(os_stdio(OS_STDOUT)) ? terminal_size().columns : WIDEST_PAGE;
	struct page page = {.palette = palette_for(OS_STDOUT),
	                    .columns = columns < WIDEST_PAGE ? columns : WIDEST_PAGE};

	buf_printf(&page.text, "waldo%s%s: %s\n", *command->name ? " " : "", command->name, command->summary);
	add_usage(&page, command);
	add_commands(&page, command->name);
	add_flags(&page, command);
	if (command->examples)
		add_examples(&page, command->examples);
	print_bytes(OS_STDOUT, buf_bytes(&page.text));
	buf_release(&page.text);
	arena_release(&page.arena);
	return EXIT_DONE;
}

int cmd_help(struct cli *cli)
{
	struct strs words = cli->operands;
	const struct command *command = command_take(&words);
	struct err err;

	if (!words.n || *command->name)
		return help_print(command);
	command_unknown("", words.at[0], &err);
	return cli_misuse(cli, "%s", err.text);
}
