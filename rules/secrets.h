/* Telling a credential by its name or its form. Pure. */
#pragma once

#include "common/arena.h"

struct secret_signs {
	struct strs names, prefixes;
	uint32_t *letters; /* those in each of `names` */
};

struct secret_signs secret_signs(struct arena *arena);

bool name_looks_secret(const struct secret_signs *signs, struct bytes name);
bool begins_as_token(const struct secret_signs *signs, struct bytes word);
bool looks_secret(const struct secret_signs *signs, struct bytes name, const char *value);

/* The password of the first URL in `text` that has one, or a token in the user name's place. */
struct bytes url_credential(const char *text);
