/* Tables for people, and what goes in their cells. */
#pragma once

#include "cli/terminal/palette.h"
#include "proto/messages.h"

/* Appends "340 ms", "2.1 s" or "3 min 5 s". */
void text_duration(struct buf *out, int64_t ms);

/* Appends rows as aligned columns. Cells are safe text, `columns` to a row; the first row is the heading. */
void text_table(struct buf *out, struct strs cells, size_t columns, const struct palette *palette);

/* Cells: any text, or NULL, made safe; and "just now", "5 min ago" or "3 days ago". */
const char *text_cell(struct arena *arena, const char *text);
const char *text_age_cell(struct arena *arena, int64_t unix_ms);

/* "$0.42", "at least $0.42" where some prices are unknown, "unknown" where all are, and "-" with no reply. */
const char *text_bill_cell(struct arena *arena, struct bill bill);

/* Adds these to `cells`, made safe. */
void table_row(struct arena *arena, struct strs *cells, struct strs row);
