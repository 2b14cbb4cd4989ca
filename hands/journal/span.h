/* Some steps read as one, together with what the steps after them know: who else changed the same
 * files, and where a version of a file is to be had. */
#pragma once

#include "hands/journal/catalog.h"
#include "hands/journal/tree.h"

struct step_set {
	struct step_info **at;
	size_t n;
};

struct span {
	struct arena arena;
	const struct store *store;
	const struct catalog *catalog;
	struct tree tree;
	struct records records;          /* of those steps and of all that came later, in order */
	struct table members;            /* by step number */
	struct table versions;           /* by identity: the records that saved contents */
	struct step_damage_list damaged; /* the members whose logs are */
	struct cursor saved;
};

/* With no catalog, later steps are left out. */
void span_load(struct span *span, const struct store *store, const struct catalog *catalog, struct step_set steps);
void span_release(struct span *span);

/* Whether a record is of a command outside the span whose changes still stand. */
bool span_is_foreign(const struct span *span, const struct record *record);

/* A record whose blob still holds the object's first contents, or the file in that state; or NULL. */
const struct record *span_first_contents(struct span *span, const struct object *object);
const struct record *span_version(struct span *span, const struct fs_state *state);

/* The spot lasts until the next call. */
bool span_reach_blob(struct span *span, const struct record *record, struct spot *blob, struct err *err);
