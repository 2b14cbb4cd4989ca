/* What the journal's commands share: their operands, and how files are listed. */
#pragma once

#include "cli/core/command.h"

/* Adds an operand to the steps if it is a number, and else to the paths. */
bool choice_add(struct cli *cli, const char *folder, const char *operand, struct step_choice *choice, struct err *err);

/* From the operands and from --turn, --session and --to. */
bool choice_read(struct cli *cli, const char *folder, struct step_choice *choice, struct err *err);

/* If it names a branch, the steps that came with that count too. */
void choice_add_ancestors(struct cli *cli, struct step_choice *choice);

/* Each appends safe text with no line end. A line or a command is cut to about `width` bytes. */
void add_line(struct buf *out, const char *line, size_t width);
void add_argv(struct buf *out, struct strs argv, size_t width);
void add_command(struct buf *out, const struct step_info *step, size_t width);
void add_effect(struct buf *out, const struct file_effect *file, const char *workspace);
