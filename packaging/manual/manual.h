/* Writes the manual pages and the shells' completions from the tables of commands and settings. */
#pragma once

#include "cli/command.h"
#include "common/buf.h"

struct flag_list {
	struct flag *at;
	size_t n;
};

/* A command's own, the grants if it takes them, and --help. */
struct flag_list manual_flags(const struct command *command, struct arena *arena);

typedef void manual_fn(struct buf *out, struct arena *arena);
manual_fn manual_commands, manual_settings; /* scdoc */
manual_fn complete_bash, complete_zsh, complete_fish;
