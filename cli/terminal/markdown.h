/* Markdown, laid out for a terminal. Pure. */
#pragma once

#include "cli/terminal/palette.h"

/* Appends whole lines. `text` is safe already. */
void markdown_render(struct buf *out, struct bytes text, const struct palette *palette, size_t columns);

/* Appends a line of a code block. It is never folded, so that it can be copied. */
void markdown_code_line(struct buf *out, const char *margin, struct bytes line, const struct palette *palette);
