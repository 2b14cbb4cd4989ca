/* The audit log: JSON Lines, hash-chained and signed. */
#pragma once

#include "common/os/paths.h"
#include "common/settings/settings.h"
#include "proto/messages.h"

struct audit;

/* On a full disk this also frees a little space, so call it before all else that writes. */
struct audit *audit_open(const struct paths *paths, const struct settings *settings, struct err *err);
void audit_close(struct audit *audit);

/* Appends an audit_request, audit_result or audit_note. Once this returns, the record survives the
 * death of any process. If it fails, the effect must not happen. */
bool audit_write(struct audit *audit, struct message record, struct err *err);

/* Makes what was written survive a power cut. Safe on another thread, beside audit_write. */
void audit_sync(struct audit *audit);

/* On a full disk, frees enough of the reserve for a command to run, while that lasts. */
void audit_make_room(struct audit *audit);
