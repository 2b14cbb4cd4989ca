/* What the sources come to for one model: the settings, then the listing, then the catalogue. */
#pragma once

#include "brain/providers/model.h"
#include "common/store/db.h"

/* Its card, with "sources": those that had a part in it. Never NULL. */
json_t *known_card(struct db *db, const struct endpoint *endpoint, const char *name, const struct settings *settings);
bool known_is_listed(const json_t *card); /* by the provider itself */

struct model_facts known_facts(const json_t *card, const struct endpoint *endpoint, const struct settings *settings);
