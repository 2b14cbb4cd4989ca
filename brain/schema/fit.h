/* Makes a plug-in's schema into one that every provider takes. Pure. */
#pragma once

#include "common/json.h"

#define FIT_MAX_DEPTH 6 /* of objects and arrays that are spelled out; Gemini refuses much more */

/* A new schema of an object. Each part of it has one `type`, or else `anyOf` such parts, and beside that only
 * `description`, `enum`, `items`, `properties`, `required` and `additionalProperties`. It may admit more than the
 * original, so check arguments against that. */
json_t *schema_fit(const json_t *schema);

/* Gives the arguments that schema_fit renamed their own names again. Whether there were any. */
bool schema_restore_names(const json_t *schema, json_t *arguments);
