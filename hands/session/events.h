/* A session's events: numbered, stored, and sent to each subscriber at its own pace. */
#pragma once

#include "hands/session/session.h"

void events_publish(struct session *session, struct message event);

/* Tells its readers, once in a turn, that what follows may be missing from a replay. */
void events_warn_unstored(struct session *session, const struct err *why);

bool events_watched(const struct session *session);

/* Whether a subscriber has a person to ask. */
bool events_can_ask(const struct session *session);
