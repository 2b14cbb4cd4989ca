/* Files of instructions: finding them, and fitting them into the room that there is. */
#pragma once

#include "confined/tool/tools.h"

struct document {
	const char *path, *real; /* both NULL if there is none */
	struct bytes text;
	const char *heading, *if_cut; /* for one that the model cannot read for itself */
};

/* Set `work`, and zero the rest. */
struct documents {
	struct work *work;
	struct document *at;
	size_t n;
	struct strs seen; /* resolved, so that a link or an import doubles nothing */
};

/* Reads a little over `max` bytes of the first of `names` that is a text, with LF line ends. */
struct document document_load(struct work *work, const char *folder, struct strs names, size_t max);

/* Adds a folder's AGENTS.md, under any of `names`; or else its CLAUDE.md, and what that imports from within `top`. */
void documents_add_folder(struct documents *documents, const char *folder, struct strs names, const char *top);

/* Shortens the longest, so that all fit with their headings. Each that was cut ends by saying so. */
void documents_fit(struct documents *documents, size_t room);
