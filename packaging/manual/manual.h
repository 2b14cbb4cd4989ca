/* Writes the manual pages, the shells' completions and the matter of the reference, from waldo's own tables. */
#pragma once

#include "cli/core/arguments.h"
#include "common/buf.h"

typedef void manual_fn(struct buf *out, struct arena *arena);
manual_fn manual_commands, manual_settings; /* scdoc */
manual_fn complete_bash, complete_zsh, complete_fish;
manual_fn manual_tables; /* JSON */
