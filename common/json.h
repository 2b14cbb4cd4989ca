/* jansson, with text that is always valid. */
#pragma once

#include <jansson.h>

#include "common/buf.h"
#include "common/err.h"

/* For OWNED(json). */
void json_release(json_t **json);

/* A JSON string of any bytes, repaired as by text_repair. */
json_t *json_of_bytes(struct bytes bytes);
json_t *json_of_text(const char *text);

/* Parses one value; a leading BOM is skipped. The error names the line. */
json_t *json_parse(struct bytes text, struct err *err);

/* Appends the compact form. */
void json_append(struct buf *out, const json_t *json);

/* A member that is a string, else NULL. */
const char *json_text_at(const json_t *object, const char *key);
