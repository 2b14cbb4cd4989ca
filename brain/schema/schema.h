/* Checks a tool call's arguments against a JSON Schema, in words that a model can act on. */
#pragma once

#include "common/json.h"

#define SCHEMA_MAX_DEPTH 64
#define SCHEMA_MAX_WORK 1000000 /* comparisons in one check, however the schema refers to itself */

enum schema_objects {
	SCHEMA_OPEN,      /* as the standard says: unlisted members are allowed unless the schema forbids them */
	SCHEMA_CLOSED,    /* an object that lists its members has no others */
	SCHEMA_OF_SCHEMA, /* as SCHEMA_OPEN, for schema_usable: a null is a value like any other */
};

/* The error names up to five faults. `pattern`, `format` and references to other documents are
 * left to the tool. A null for an optional member counts as leaving it out. */
bool schema_check(const json_t *schema, const json_t *value, enum schema_objects objects, struct err *err);

struct schema_trial {
	const json_t *root;
	enum schema_objects objects;
	int64_t work; /* of all its checks together; past SCHEMA_MAX_WORK nothing fits */
};

/* As schema_check, for a part of the root and with no complaint. */
bool schema_fits(struct schema_trial *trial, const json_t *part, const json_t *value);

/* Follows a JSON pointer such as "#/$defs/a~1b". NULL if it leads elsewhere. */
const json_t *schema_resolve(const json_t *root, const char *pointer);

bool schema_requires(const json_t *schema, const char *name);

/* Removes those nulls, at any depth, from a value that passed. One that its own schema admits stays. */
void schema_drop_nulls(const json_t *schema, json_t *value);

/* Whether this can be a tool's schema: it describes an object, and its keywords are well formed. */
bool schema_usable(const json_t *schema, struct err *err);
