/* Takes down the output of one session's commands, with its secrets masked. */
#pragma once

#include "proto/conn.h"
#include "rules/mask.h"

struct taps {
	struct conn *hands;
	struct matcher *mask;
	bool wide; /* each secret is masked in UTF-16 too */
	struct tap *all;
};

/* Hands' events, and its one request. */
void taps_obey(struct taps *taps, struct frame *event);
void taps_take(struct taps *taps, struct call *call);

/* Reads again, now that hands has caught up. */
void taps_resume(struct taps *taps);
