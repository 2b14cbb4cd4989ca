/* Output for people. Nothing here makes text safe: pass what others wrote through common/text.h. */
#pragma once

#include "common/json.h"
#include "common/os/os.h"
#include "proto/shape.h"

/* Unbuffered. If stdout cannot be written the program exits: 141 when its reader has gone, else 1. */
void print(enum os_stdio to, const char *fmt, ...) PRINTF(2, 3);
void print_bytes(enum os_stdio to, struct bytes bytes);

/* One line of JSON on stdout. */
void print_json(const json_t *json);

/* Inline, since cmocka exports the same name. */
static inline void print_message(struct message message)
{
	OWNED(json) json_t *json = message_to_json(message);

	print_json(json);
}

/* "waldo: " and one sentence on stderr. This one does make its text safe. */
void complain(const char *fmt, ...) PRINTF(1, 2);

/* Escape sequences, or all "" where there is to be no colour. */
struct palette {
	const char *reset, *bold, *dim, *italic, *underline, *strike, *red, *green, *yellow, *blue, *magenta, *cyan;
};

/* Colours for a terminal, unless NO_COLOR is set or TERM is dumb. */
const struct palette *palette_for(enum os_stdio to);
const struct palette *palette_of_terminal(void);
const struct palette *palette_plain(void);
const struct palette *palette_coloured(void);
bool terminal_is_dumb(void);

/* Appends a unified diff, coloured and made safe for a terminal. */
void paint_diff(struct buf *out, struct bytes diff, const struct palette *palette);

/* Append "340 ms", "2.1 s" or "3 min 5 s"; and "just now", "5 min ago" or "3 days ago". */
void text_duration(struct buf *out, int64_t ms);
void text_age(struct buf *out, int64_t unix_ms);

/* Appends rows as aligned columns. Cells are safe text, `columns` to a row; the first row is the heading. */
void text_table(struct buf *out, struct strs cells, size_t columns, const struct palette *palette);

/* Cells: any text, or NULL, made safe; and text_age. */
const char *text_cell(struct arena *arena, const char *text);
const char *text_age_cell(struct arena *arena, int64_t unix_ms);
