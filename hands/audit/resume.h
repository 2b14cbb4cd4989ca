/* Finds where the audit log goes on, after a restart or when its file is not as it was left. */
#pragma once

#include "common/store/ledger.h"

struct resumption {
	struct mark mark; /* its size is where the next record goes; anything beyond is a torn line */
	int64_t torn_bytes;
	int64_t lost_records; /* not yet synced when the power went */
	bool head_lost;
	bool line_open; /* somebody else's bytes end the file, with no newline */
};

/* `written` is the last known end, or NULL. Only what lies past a mark is read. A damaged log goes
 * on from the mark too, which keeps the damage evident. */
bool resume_find(const struct ledger *ledger, const struct mark *written, struct resumption *found, struct err *err);
