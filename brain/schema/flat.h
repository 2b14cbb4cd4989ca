/* For fit.c: takes the references and combinations out of one level of a schema.
 *
 * A flat schema has no allOf, and its oneOf is anyOf. Its `required` is an object with the names as keys, and its
 * `$ref` an array of the schemas that it took in. */
#pragma once

#include "common/json.h"

#define FLAT_MAX_HOPS 12 /* through references and alternatives, with no object or array between */
#define FLAT_MAX_FORMS 128

struct fitter {
	const json_t *root;
	json_t *within; /* what the references that led here refer to */
	int64_t work;
};

/* A unit is a member, or 16 bytes. False once there was too much, however the schema refers to itself. */
bool fitter_spend(struct fitter *fitter, size_t work);

/* Appends to an array, unless that is full or has its equal. */
void forms_add(json_t *array, json_t *taken);

/* A new one. `depth`, which may be NULL, becomes 0 if the schema is one that it lies within. */
json_t *flat_of(struct fitter *fitter, const json_t *schema, int *depth);

/* Makes an object's alternatives into optional properties. Then `named` has as keys those that some alternative
 * requires, and `one of` lists which go together. */
void flat_fold(struct fitter *fitter, json_t *flat, int hops);

/* Around the work on its parts. */
void flat_enter(struct fitter *fitter, const json_t *flat);
void flat_leave(struct fitter *fitter, const json_t *flat);
