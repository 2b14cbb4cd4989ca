/* jansson, with text that is always valid. */
#pragma once

#include <jansson.h>

#include "common/buf.h"
#include "common/err.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their variables. */

/* As jansson's loops. What is NULL, or of another type, is empty. The first also declares `item`_index. */
#define EACH_ITEM(item, array) \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0) \
		for (json_t * item, *item##_all = (json_t *)(array); \
		     (item = json_array_get(item##_all, item##_index)); item##_index++)
#define EACH_MEMBER(name, value, object) \
	for (const char *name, *name##_once = ""; name##_once; name##_once = NULL) \
		for (json_t * value, *value##_all = (json_t *)(object); value##_all; value##_all = NULL) \
			json_object_foreach (value##_all, name, value)

/* NOLINTEND(bugprone-macro-parentheses) */

/* For OWNED(json). */
void json_release(json_t **json);

/* A JSON string of any bytes, repaired as by text_repair. */
json_t *json_of_bytes(struct bytes bytes);
json_t *json_of_text(const char *text);

/* Parses one value; a leading BOM is skipped. The error names the line. */
json_t *json_parse(struct bytes text, struct err *err);

/* An object or array from another program, or NULL. It takes what jansson refuses and JavaScript does not: invalid
 * UTF-8 and lone surrogates become U+FFFD, and an integer past 64 bits becomes a string. */
json_t *json_parse_sent(struct bytes text);

/* For a file that people write. Appends `text` with spaces for what JSON lacks, so that all else keeps its place: a
 * BOM, comments, trailing commas, no-break spaces and a Markdown fence. */
void json_blank_extras(struct bytes text, struct buf *out);

/* Parses what that gave. Nothing at all is an empty object, and a repeated member is an error, which quotes no value.
 */
json_t *json_parse_blanked(const struct buf *text, struct err *err);

/* Appends the compact form. */
void json_append(struct buf *out, const json_t *json);

/* A member that is a string, else NULL. */
const char *json_text_at(const json_t *object, const char *key);
