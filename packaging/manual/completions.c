/* Completions. Each shell finds the longest command that the words so far spell, and offers its
 * flags, the words that can follow it, and files. */
#include "packaging/manual/manual.h"

struct offer {
	const char *word, *help;
};

struct offers {
	struct offer *at;
	size_t n;
};

static struct offers offers_after(const struct command *command, struct arena *arena)
{
	struct setting_table settings = settings_table();
	struct flag_list flags = command_flags(command, arena);
	const char *prefix = *command->name ? arena_format(arena, "%s ", command->name) : "";
	struct offers offers = {0};

	FOR_EACH (other, commands)
		if (*other->name && str_starts(other->name, prefix) && !strchr(other->name + strlen(prefix), ' '))
			*LIST_PUSH(arena, offers) = (struct offer){other->name + strlen(prefix), other->summary};
	FOR_EACH (setting, settings)
		if (str_starts(command->name, "config ") && command->min_operands)
			*LIST_PUSH(arena, offers) = (struct offer){setting->name, setting->help};
	FOR_EACH (flag, flags)
		*LIST_PUSH(arena, offers) = (struct offer){arena_format(arena, "--%s", (*flag)->name), (*flag)->help};
	return offers;
}

/* The three shells all take a quote within quotes this way. */
static void add_quoted(struct buf *out, const char *text)
{
	buf_puts(out, " '");
	for (; *text; text++)
		buf_printf(out, *text == '\'' ? "'\\%c'" : "%c", *text);
	buf_puts(out, "'");
}

/* The arms of a `case` on "word1 word2 ". The table has a command before its parts, and the
 * conversation first, so backwards the longest comes first. */
static void add_arms(struct buf *out, const char *separator, bool fish, struct arena *arena)
{
	for (size_t i = commands.n; i-- > 0;) {
		const struct command *command = &commands.at[i];
		struct offers offers = offers_after(command, arena);
		const char *space = *command->name ? " " : "";

		if (fish)
			buf_printf(out, "\tcase '%s%s*'\n\t\tprintf '%%s\\n'", command->name, space);
		else
			buf_printf(out, "\t'%s%s'*) offers=(", command->name, space);
		FOR_EACH (offer, offers)
			add_quoted(out, separator ? arena_format(arena, "%s%s%s", offer->word, separator, offer->help)
			                          : offer->word);
		buf_puts(out, fish ? "\n" : ") ;;\n");
	}
}

void complete_bash(struct buf *out, struct arena *arena)
{
	buf_puts(out,
	         "# shellcheck shell=bash\n_waldo() {\n\tlocal offers\n\tcase \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n"
	         "\t*' -- '*) return ;;\n");
	add_arms(out, NULL, false, arena);
	buf_puts(out,
	         "\tesac\n\tmapfile -t COMPREPLY < <(compgen -W \"${offers[*]}\" -- \"${COMP_WORDS[COMP_CWORD]}\")\n}\n"
	         "complete -o default -F _waldo waldo\n");
}

void complete_zsh(struct buf *out, struct arena *arena)
{
	buf_puts(out, "#compdef waldo\nlocal -a offers\ncase \"${(j: :)words[2,CURRENT-1]} \" in\n\t*' -- '*) ;;\n");
	add_arms(out, ":", false, arena);
	buf_puts(out, "esac\n_describe waldo offers || _files\n");
}

void complete_fish(struct buf *out, struct arena *arena)
{
	buf_puts(
	        out,
	        "function __waldo_offers\n\tset -l words (commandline -opc)\n\tswitch \"$words[2..-1] \"\n\tcase '* -- *'\n");
	add_arms(out, "\t", true, arena);
	buf_puts(out, "\tend\nend\ncomplete -c waldo -a '(__waldo_offers)'\n");
}
