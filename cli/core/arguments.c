#include "cli/core/arguments.h"

#include "common/settings/money.h"
#include "common/text.h"

static const struct flag help_flag = {"help", NULL, "show this help", 'h'};

/* How many of `words` spell `name`; 0 if they do not. */
static size_t words_matched(const char *name, struct strs words)
{
	for (size_t i = 0; i < words.n; i++) {
		size_t n = strcspn(name, " ");

		if (!n || strlen(words.at[i]) != n || strncmp(words.at[i], name, n) != 0)
			return 0;
		if (!name[n])
			return i + 1;
		name += n + 1;
	}
	return 0;
}

const struct command *command_take(struct strs *words)
{
	const struct command *found = commands.at;
	size_t longest = 0;

	for (size_t i = 0; i < commands.n; i++) {
		size_t n = words_matched(commands.at[i].name, *words);

		if (n > longest) {
			found = &commands.at[i];
			longest = n;
		}
	}
	if (longest)
		*words = (struct strs){words->at + longest, words->n - longest};
	return found;
}

bool command_is_child(const struct command *child, const char *parent)
{
	return *parent && str_starts(child->name, parent) && child->name[strlen(parent)] == ' ';
}

/* The words that may follow `parent`. */
static struct strs words_after(const char *parent, struct arena *arena)
{
	struct strs words = {0};

	FOR_EACH (command, commands) {
		if (command_is_child(command, parent))
			strs_add(arena, &words, command->name + strlen(parent) + 1);
		else if (!*parent && *command->name)
			strs_add(arena, &words, arena_copy(arena, command->name, strcspn(command->name, " ")));
	}
	return words;
}

static bool lacks_second_word(const char *parent, struct arena *arena, struct err *err)
{
	return err_set(err, ERR_INVALID, "`waldo %s` goes on with one of: %s", parent,
	               strs_join(words_after(parent, arena), ", ", arena));
}

bool command_unknown(const char *parent, const char *word, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *closest = text_closest(word, words_after(parent, &arena));
	const char *space = *parent ? " " : "";

	if (closest)
		return err_set(err, ERR_INVALID, "there is no command \"%s%s%s\"; did you mean \"%s%s%s\"?", parent,
		               space, word, parent, space, closest);
	if (*parent)
		return lacks_second_word(parent, &arena, err);
	return err_set(err, ERR_INVALID, "there is no command \"%s\"; a task is given with `waldo run`", word);
}

struct flag_list command_flags(const struct command *command, struct arena *arena)
{
	struct flag_list flags = {0};

	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		*LIST_PUSH(arena, flags) = flag;
	for (const struct flag *flag = session_flags; command->opens_session && flag->name; flag++)
		*LIST_PUSH(arena, flags) = flag;
	*LIST_PUSH(arena, flags) = &help_flag;
	return flags;
}

/* `spelled` is --name or -x. */
static const struct flag *find_flag(struct cli *cli, struct flag_list flags, const char *spelled, struct err *err)
{
	const char *remedy = cli->command->max_operands ? "; put -- before words that are not flags" : "";
	struct strs names = {0};

	FOR_EACH (flag, flags) {
		bool has_letter = spelled[1] && spelled[1] == (*flag)->letter;

		if (spelled[1] == '-' ? str_eq((*flag)->name, spelled + 2) : has_letter && !spelled[2])
			return *flag;
		if (has_letter && !strchr(spelled, ' '))
			remedy = "; each short flag, and its value, is a word of its own";
		strs_add(&cli->arena, &names, (*flag)->name);
	}

	const char *closest = text_closest(spelled + strspn(spelled, "-"), names);

	if (closest)
		err_set(err, ERR_INVALID, "there is no flag %s; did you mean --%s?", spelled, closest);
	else
		err_set(err, ERR_INVALID, "there is no flag %s%s", spelled, remedy);
	return NULL;
}

/* Reads the flag at words[*i], and moves on to its value if that is the next word. */
static bool take_flag(struct cli *cli, struct flag_list flags, struct strs words, size_t *i, struct err *err)
{
	const char *word = words.at[*i];
	size_t n = strcspn(word, "=");
	const struct flag *flag = find_flag(cli, flags, arena_copy(&cli->arena, word, n), err);
	const char *value = word[n] ? word + n + 1 : NULL;

	if (!flag)
		return false;
	if (value && !flag->value)
		return err_set(err, ERR_INVALID, "--%s takes no value", flag->name);
	if (flag->value && !value && *i + 1 < words.n && !str_starts(words.at[*i + 1], "--"))
		value = words.at[++*i];
	if (flag->value && str_empty(value))
		return err_set(err, ERR_INVALID, "--%s needs a value: --%s %s", flag->name, flag->name, flag->value);
	*LIST_PUSH(&cli->arena, cli->given) = (struct given){flag, value};
	return true;
}

/* A bad value is misuse, whereas a bad config file is a failure. */
static bool check_overrides(struct cli *cli, struct err *err)
{
	struct strs overrides = cli_overrides(cli);
	struct strs amounts = STRS("--max-cost", "--max-conversation-cost");
	struct settings checked = {0};
	int64_t limit;

	FOR_EACH (flag, amounts)
		if (!money_limit(*flag, cli_value(cli, *flag + strlen("--")), &limit, err))
			return false;
	FOR_EACH (given, cli->given)
		if (given->flag->setting && given->value &&
		    !settings_set(&checked, given->flag->setting, given->value, &cli->arena, err))
			return err_context(err, "--%s", given->flag->name);
	return !overrides.n || settings_load(&checked, NULL, (struct strs){0}, overrides, &cli->arena, err);
}

/* Fails if one of `words` goes on with the command's name, and was cut off from it by a flag. */
static bool check_order(struct cli *cli, struct strs words, struct err *err)
{
	const char *name = cli->command->name;
	struct strs children = words_after(name, &cli->arena);

	FOR_EACH (word, words)
		if (!cli->command->max_operands && strs_has(children, *word))
			return err_set(err, ERR_INVALID, "flags go after the command: waldo %s%s%s --flag", name,
			               *name ? " " : "", *word);
	return true;
}

static bool check_operands(struct cli *cli, struct err *err)
{
	const struct command *command = cli->command;
	struct strs operands = cli->operands;

	if (cli_has(cli, "resume") && cli_has(cli, "continue"))
		return err_set(err, ERR_INVALID, "give --resume or --continue, not both");
	if (operands.n < command->min_operands)
		return err_set(err, ERR_INVALID, "expected `waldo %s %s`", command->name, command->operands);
	if (operands.n <= command->max_operands)
		return true;
	if (!command->max_operands && words_after(command->name, &cli->arena).n)
		return check_order(cli, (struct strs){operands.at, 1}, err) &&
		       command_unknown(command->name, operands.at[0], err);
	return err_set(err, ERR_INVALID, "\"%s\" is one word too many for `waldo %s`",
	               operands.at[command->max_operands], command->name);
}

/* A first word that is no command by itself: a flag's name, a typo, or the start of a two-word command. */
static bool check_first_word(struct strs words, struct flag_list flags, struct arena *arena, struct err *err)
{
	FOR_EACH (flag, flags)
		if (str_eq((*flag)->name, words.at[0]))
			return err_set(err, ERR_INVALID, "there is no command \"%s\"; did you mean --%s?", words.at[0],
			               words.at[0]);
	if (!words_after(words.at[0], arena).n)
		return command_unknown("", words.at[0], err);
	if (words.n > 1 && words.at[1][0] != '-')
		return command_unknown(words.at[0], words.at[1], err);
	return lacks_second_word(words.at[0], arena, err);
}

bool arguments_parse(struct cli *cli, struct strs words, struct err *err)
{
	const struct command *command = cli->command = command_take(&words);
	struct flag_list flags = command_flags(command, &cli->arena);
	bool only_operands = false;

	if (!*command->name && words.n && words.at[0][0] != '-')
		return check_first_word(words, flags, &cli->arena, err);
	for (size_t i = 0; i < words.n; i++) {
		const char *word = words.at[i];

		if (!only_operands && str_eq(word, "--")) {
			only_operands = true;
		} else if (only_operands || word[0] != '-' || !word[1]) {
			strs_add(&cli->arena, &cli->operands, word);
			only_operands |= command->wraps_command;
		} else if (!take_flag(cli, flags, words, &i, err)) {
			check_order(cli, words, err);
			return false;
		}
	}
	if (!*command->name && cli->operands.n && !check_order(cli, (struct strs){cli->operands.at, 1}, err))
		return false;
	return cli_has(cli, "help") || (check_operands(cli, err) && check_overrides(cli, err));
}
