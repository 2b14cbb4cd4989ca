/* The audit log in words. All that these append is safe for a terminal. */
#pragma once

#include "common/json.h"
#include "common/store/ledger.h"

/* One line, with its end. */
void describe_record(struct buf *out, const json_t *record);

/* One sentence on a log that is intact. */
void describe_summary(struct buf *out, const struct ledger_summary *summary);
