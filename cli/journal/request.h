/* What the journal's commands share: their operands, their one request, and how files are listed. */
#pragma once

#include "client/client.h"

/* --workspace, or the current folder. */
const char *journal_folder(struct cli *cli, struct err *err);

/* Adds an operand to the steps if it is a number, and else to the paths. */
bool choice_add(struct cli *cli, const char *folder, const char *operand, struct step_choice *choice, struct err *err);

/* From the operands and from --turn, --session and --to. */
bool choice_read(struct cli *cli, const char *folder, struct step_choice *choice, struct err *err);

struct exchange {
	const struct shape *shape; /* of the response */
	void *out;
	void (*event)(void *arg, struct frame *event); /* optional */
	void *arg;
};

bool journal_request(struct cli *cli, struct message request, struct exchange exchange, struct err *err);

/* Exit status 2 for what the service calls malformed, and otherwise as cli_fail. */
int journal_fail(const struct cli *cli, const struct err *err);

/* Each appends safe text with no line end. A command is cut to about `width` bytes. */
void add_command(struct buf *out, const struct step_info *step, size_t width);
void add_effect(struct buf *out, const struct file_effect *file, const char *workspace);
