/* Notes for later conversations. A workspace has a folder of them, with a file ID.md for each, so that no text can pass
 * for another note. A file's first line is its source. */
#pragma once

#include "proto/messages.h"

#define NOTE_MAX_BYTES 1000
#define NOTES_MAX_BYTES (16 * KIB) /* of a workspace's files */
#define NOTE_SOURCE "Source: "

const char *notes_path(const char *folder, const char *id, struct arena *arena);

/* Oldest first. */
struct strs notes_ids(const char *folder, struct arena *arena);

/* As it is saved and shown: one line with single spaces, in which all that cannot be seen is spelled out. */
const char *note_line(struct bytes text, struct arena *arena);

struct note {
	const char *source, *text; /* safe for a terminal; the user's own text may have several lines */
};

/* From a file as any editor leaves it. */
struct note note_parse(struct bytes contents, struct arena *arena);
