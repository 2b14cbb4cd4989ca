/* From the words of a command line to a command, its flags and its operands. */
#pragma once

#include "cli/core/command.h"

/* Fills in `command`, `given` and `operands`. `command` is set even on failure, for the hint. */
bool arguments_parse(struct cli *cli, struct strs words, struct err *err);

/* The command whose name is the longest start of `words`, which is taken off. The conversation if none is. */
const struct command *command_take(struct strs *words);

struct flag_list {
	const struct flag **at;
	size_t n;
};

/* All that it takes: its own, any grants, then --help. */
struct flag_list command_flags(const struct command *command, struct arena *arena);

/* Whether `child` is a two-word command whose first word is the parent's name. */
bool command_is_child(const struct command *child, const char *parent);

/* help.c: writes --help from the table of commands, and returns the exit status. */
int help_print(const struct command *command);

/* Always false: `word` should have named a command below `parent`. Suggests the nearest. */
bool command_unknown(const char *parent, const char *word, struct err *err);
