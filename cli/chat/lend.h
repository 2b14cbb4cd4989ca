/* Other programs, which get the terminal to themselves. */
#pragma once

#include "cli/chat/chat.h"
#include "common/os/process.h"

bool lend_run(struct chat *chat, const struct process_spec *spec, int *status, struct err *err);

/* Opens what is being typed in $VISUAL or $EDITOR. */
errand_fn lend_to_editor;

/* Shows lines that are safe already: in $PAGER, or else in the transcript. */
bool lend_to_pager(struct chat *chat, struct bytes lines, struct err *err);
