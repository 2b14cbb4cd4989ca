/* Earlier prompts, for Up, Down and Ctrl-R. The file is JSON Lines: {"version":1}, then a string for each. */
#pragma once

#include "cli/terminal/editor.h"

struct recall {
	const char *path; /* NULL: nothing is saved */
	struct arena arena;
	struct strs prompts;
	size_t back; /* how far from the draft the editor's text is */
	struct buf draft;
};

/* A file that cannot be read, or is of a later version, is left as it is. */
void recall_load(struct recall *recall, const char *path);

/* A prompt that starts with a space is not kept. */
void recall_add(struct recall *recall, const char *prompt);

/* KEY_SEARCH goes back to the next prompt that holds what was typed. */
void recall_key(struct recall *recall, enum key_code code, struct editor *editor);
void recall_release(struct recall *recall);
