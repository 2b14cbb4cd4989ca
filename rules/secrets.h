/* Telling a credential by its name or its form. Pure. */
#pragma once

#include "common/arena.h"

struct secret_signs {
	struct strs names, prefixes, ordinary;
	uint32_t *letters; /* those in each of `names` */
};

struct secret_signs secret_signs(struct arena *arena);

bool name_looks_secret(const struct secret_signs *signs, struct bytes name);
bool begins_as_token(const struct secret_signs *signs, struct bytes word);
bool looks_secret(const struct secret_signs *signs, struct bytes name, const char *value);

/* The password of the first URL in `text` that has one, or a token in the user name's place. */
struct bytes url_credential(const char *text);

/* The next password or key that is given a name inside a value, as in jdbc:...?password=x or Server=a;Password=x.
 * It is sought from `from` on, which lies in `text`. */
struct bytes named_credential(const char *text, const char *from);

/* A URL's, or else the first with a name that is more than a stock word. */
struct bytes credential_in(const struct secret_signs *signs, const char *text);

/* A stock word, a placeholder or a reference: no secret at all. */
bool is_ordinary(const struct secret_signs *signs, struct bytes value);

/* A word or a small number. It may be a password, but masking it everywhere would garble other text. */
bool is_common(struct bytes value);

/* The variables that commands do not get, by name. */
struct strs withheld_names(const struct secret_signs *signs, struct strs env, struct arena *arena);
