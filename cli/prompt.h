/* Asking the person at the terminal, whatever stdin and stdout are. Earlier typing is thrown away.
 * These block. They fail with ERR_UNASKED if there is no terminal, and ERR_CANCELLED on Ctrl-C. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

bool prompt_possible(void);

/* Append one line, without its end. prompt_hidden shows nothing of it, and takes a paste of several lines whole. */
bool prompt_line(const char *question, struct buf *answer, struct err *err);
bool prompt_hidden(const char *question, struct buf *answer, struct err *err);

/* ERR_DENIED unless Yes is chosen with Down and confirmed with Enter. No typed text says yes. */
bool prompt_confirm(const char *question, struct err *err);
