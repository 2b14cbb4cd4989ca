/* Small tools for reading servers' JSON, and for writing it. */
#pragma once

#include "common/arena.h"
#include "common/json.h"

/* Follows a path of members and indexes, such as "choices.0.delta". What is missing, or of another type, reads
 * as NULL, empty or 0. A count is never negative, and small enough to add up safely. */
json_t *wire_at(const json_t *json, const char *path);
const char *wire_text(const json_t *json, const char *path); /* never NULL */
struct bytes wire_bytes(const json_t *json, const char *path);
int64_t wire_count(const json_t *json, const char *path);
bool wire_is(const json_t *json, const char *path, const char *text);

/* As json_pack, for formats that cannot fail. */
#define WIRE(...) ((json_t *)xchecked(json_pack(__VA_ARGS__)))

/* The tools' definitions as a new array, with each one's schema under that name. NULL stays NULL. */
json_t *wire_tools(const json_t *tools, const char *schema_member);

/* An image of the conversation as a data: URL. */
json_t *wire_image_url(const json_t *image);

/* Adds `items`, which it takes, to the list `member` of the last message if that has this role, else to a new one. */
void wire_merge(json_t *messages, const char *role, const char *member, json_t *items);

/* Percent-encodes all but letters, digits, "-._~" and `kept`. */
const char *wire_escaped(const char *text, const char *kept, struct arena *arena);
