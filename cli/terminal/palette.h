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

/* The next line of each side of a hunk, and how many it has left. `{0}` is the start of a diff. */
struct diff_place {
	int64_t line[2], left[2];
	bool after_hunk;
};

/* These append a unified diff, coloured and made safe for a terminal. The lines of a hunk that says where it is are
 * numbered. A piece is whole lines. */
void paint_diff_piece(struct buf *out, struct bytes piece, struct diff_place *place, const struct palette *palette);
void paint_diff(struct buf *out, struct bytes diff, const struct palette *palette);
