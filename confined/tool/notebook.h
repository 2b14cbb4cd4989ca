/* A Jupyter notebook as its cells: each is a heading such as [cell 3: code], its source, and its outputs. Pure. */
#pragma once

#include "common/json.h"

#define NOTEBOOK_MAX (64 * MIB)
#define NOTEBOOK_GAP '\037' /* alone on a line, it stands for a line of output */

/* Whether the name is a notebook's. */
bool notebook_named(const char *path);

/* Its images are left empty. NULL for what is no notebook of format 4, has no cell, or has a line of source that ends
 * as a heading does. */
json_t *notebook_parse(struct bytes file);

/* Appends the cells as a model is shown them, with no base64. */
void notebook_show(const json_t *notebook, struct buf *out);

/* Appends what an edit applies to: the same lines, with whole sources, gaps for the outputs, and the headings cloaked.
 */
void notebook_editable(const json_t *notebook, struct buf *out);

/* Appends `text` with its headings spelled in bytes that UTF-8 lacks, so that only a whole heading matches one:
 * replacing every "code" must leave them alone. */
void notebook_cloak(struct bytes text, struct buf *out);

/* Appends `file` with the cells of an `edited` text. Every byte stays but for the sources that changed, and the cells
 * that came and went. */
bool notebook_rebuild(struct bytes file, const json_t *notebook, struct bytes edited, struct buf *out, struct err *err);

/* For notebook_rebuild. */

#define NOTEBOOK_JSON (JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL) /* an integer may be of any size */

struct heading {
	const char *type; /* NULL if the line is no heading */
	size_t number;    /* 0 for a new cell's */
	size_t start;     /* in its line, which it ends */
};

struct heading notebook_heading(struct bytes line);
void notebook_uncloak(struct bytes text, struct buf *out);
void notebook_source(const json_t *cell, struct buf *out);
