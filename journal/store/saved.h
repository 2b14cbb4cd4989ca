/* Reads back the versions that records saved, and checks them. */
#pragma once

#include "journal/fs/contents.h"
#include "journal/store/store.h"
#include "journal/store/tree.h"

struct shelves {
	const struct store *store;
	struct cursor *cursor;
	struct arena *arena;
	bool trusted; /* they were saved just now, so checking is not worth the reading */
};

enum soundness {
	SAVED_WHOLE,
	SAVED_MISSING,
	SAVED_DAMAGED,
	SAVED_ASTRAY, /* only the end was saved, and what came before it is no longer in the file */
};

struct saved {
	struct contents contents;
	const struct record *record; /* that saved it whole; or NULL */
	int64_t from, lines;         /* of a version whose first bytes are not known: how many, and the lines in them */
};

/* For a record that saved a whole version. */
enum soundness saved_version(const struct shelves *shelves, const struct record *record, struct saved *saved);

/* An object's contents before the records. `last` has those after them, or is NULL; it is needed only if no write
 * saved more than an end. */
enum soundness saved_first(const struct shelves *shelves, const struct object *object, const struct contents *last,
                           struct saved *saved);

/* Its contents after them, if that is text. Only first bytes that none of them changed may be unknown. */
bool saved_last(const struct shelves *shelves, const struct object *object, struct saved *saved);
