/* Colours, and where they may be used. */
#pragma once

#include "common/buf.h"
#include "common/os/os.h"

/* Escape sequences, or all "" where there is to be no colour. */
struct palette {
	const char *reset, *bold, *dim, *italic, *underline, *strike, *red, *green, *yellow, *blue, *magenta, *cyan;
	const char *prompt; /* the mark before what the user types, two columns wide */
};

/* Colours for a terminal, unless NO_COLOR is set or TERM is dumb. */
const struct palette *palette_for(enum os_stdio to);
const struct palette *palette_of_terminal(void);
const struct palette *palette_plain(void);
const struct palette *palette_coloured(void);
bool terminal_is_dumb(void);

/* Appends a unified diff, coloured and made safe for a terminal. */
void paint_diff(struct buf *out, struct bytes diff, const struct palette *palette);
