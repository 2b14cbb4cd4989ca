/* What a session has been granted: by flags, for the session, or always in its workspace. */
#pragma once

#include "hands/session/session.h"

/* Adds the flags' grants to those that the session already stands on. */
bool grants_stand(struct session *session, const struct setup *setup, struct err *err);

struct verdict grants_decide(struct session *session, struct cap_list asked, struct arena *arena);

/* Who allowed capabilities that took no question: "policy", "flag" or "grant". */
const char *grants_authority(const struct session *session, struct cap_list asked);

void grants_remember(struct session *session, struct cap_list caps, enum choice choice);

/* Outside content does not make the session ask again for a grant that it has used. */
void grants_use(struct session *session, struct cap_list caps);
