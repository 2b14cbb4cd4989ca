/* What a caller has been granted: by its client's flags, or by an answer for the session or for always. */
#pragma once

#include "hands/session/session.h"

bool HANDLER(grants), HANDLER(grant_revoke);

struct verdict grants_decide(const struct caller *caller, struct cap_list asked, struct arena *arena);

/* Those that would each take no question. */
struct cap_list grants_covering(const struct caller *caller, struct cap_list asked, struct arena *arena);

/* All that takes no question, each with only its kind and target. */
struct cap_list grants_standing(const struct caller *caller, struct arena *arena);

struct writable grants_writable(const struct caller *caller, struct arena *arena);

/* Who allowed capabilities that took no question: "policy", "flag" or "grant". */
const char *grants_source(const struct caller *caller, struct cap_list asked);

void grants_remember(const struct caller *caller, struct cap_list caps, enum choice choice);

/* Outside content does not make the session ask again for a grant that it has used. */
void grants_use(const struct caller *caller, struct cap_list caps);
