/* Which model a turn uses, from the client's settings and environment, and the vault. */
#pragma once

#include "hands/authority/authority.h"

/* The model, then any fallback. With none configured, the error says how to connect one. */
bool endpoints_resolve(struct hands *hands, const struct authority *authority, struct arena *arena,
                       struct endpoint_list *endpoints, struct err *err);

/* One with no provider and no key, for a document. It goes after the models'. */
bool endpoint_of_url(struct hands *hands, const struct authority *authority, const char *url, struct arena *arena,
                     struct endpoint *endpoint, struct err *err);
