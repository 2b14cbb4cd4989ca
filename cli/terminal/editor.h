/* The text that is being typed: one or more lines, and a cursor. Pure.
 * Readline and libedit do not run in a Windows console, and neither edits several lines while text streams in above. */
#pragma once

#include "cli/terminal/console.h"

#define EDITOR_MAX_BYTES (4 * MIB)

/* `{0}` is empty. The text is always safe, and the cursor lies between glyphs. */
struct editor {
	struct buf text, killed;
	size_t cursor;
};

/* False if the key is not one for editing, or is Up or Down with no line to move to. */
bool editor_key(struct editor *editor, struct key key);

/* Puts safe text in place of what lies between `from` and the cursor. False, unchanged, if that is too long. */
bool editor_replace(struct editor *editor, size_t from, struct bytes text);
void editor_set(struct editor *editor, const char *text);

/* Paints at most `rows` rows around the cursor. `mark`, two columns wide, starts the first. */
void editor_paint(const struct editor *editor, const char *mark, size_t rows, struct canvas *canvas);
void editor_release(struct editor *editor);
