/* The terminal as a transcript that scrolls as any output does, with a live region below it that is
 * redrawn. It takes over the loop's OS_TERMINATE and OS_RESIZE.
 * On a terminal that does not fold its lines anew when it is made narrower, such as xterm, a resize while a long
 * prompt is being typed can erase a few lines above that prompt. */
#pragma once

#include "cli/terminal/keys.h"
#include "common/os/loop.h"

/* The live region: whole lines of safe text. Long ones are cut, and of too many the last are kept. */
struct canvas {
	size_t columns, rows;
	struct buf lines;
	bool has_cursor;
	size_t cursor_offset; /* in `lines` */
};

struct console_ops {
	key_fn *key; /* may not close the console */
	void (*paint)(void *arg, struct canvas *canvas);
};

struct console;

struct console *console_open(struct loop *loop, const struct console_ops *ops, void *arg, struct err *err);
void console_close(struct console *console);

/* These take effect with the next frame, which comes soon. */
void console_write(struct console *console, struct bytes lines);
void console_printf(struct console *console, const char *fmt, ...) PRINTF(2, 3);
void console_refresh(struct console *console);

/* Meanwhile, what console_write is given waits. */
void console_withhold(struct console *console, bool withholding);

void console_discard_typing(struct console *console);
void console_clear(struct console *console); /* the screen; the scrollback stays */

/* Between these, the terminal is as it was found, for another program to use. */
void console_lend(struct console *console);
void console_reclaim(struct console *console);

/* Puts the cursor at the end of what has been painted so far. */
void canvas_place_cursor(struct canvas *canvas);
