/* Asking the person at the terminal, whatever stdin and stdout are. Earlier typing is thrown away.
 * These block. They fail with ERR_UNASKED if there is no terminal, and ERR_CANCELLED on Ctrl-C. */
#pragma once

#include "cli/os/terminal.h"

/* One line, without its end; NULL on failure. A `hidden` one is not shown, and takes a paste of several lines whole. */
const char *prompt_line(const char *question, bool hidden, struct arena *arena, struct err *err);

/* ERR_DENIED unless Yes is chosen with Down and confirmed with Enter. No typed text says yes. */
bool prompt_confirm(const char *question, struct err *err);

/* In place of a hidden line: all of stdin as text, without a BOM or its last line end. ERR_LIMIT past `max` bytes. */
const char *prompt_piped(size_t max, struct arena *arena, struct err *err);
