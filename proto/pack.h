/* What the files of proto/ share of msgpack-c. */
#pragma once

#include "proto/shape.h"

/* What any `{at, n}` list is laid out as. */
struct __attribute__((may_alias)) any_list {
	char *at;
	size_t n;
};

msgpack_packer packer_into(struct buf *out);

/* As a str if it is UTF-8, and else as a bin. */
void pack_text(msgpack_packer *packer, const char *text);

/* The value under a key; NULL if there is none, or it is nil, or `map` is no map. */
const msgpack_object *object_member(const msgpack_object *map, const char *name);
