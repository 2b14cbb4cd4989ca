/* The audit log: JSON Lines, hash-chained and signed.
 *
 *   audit.jsonl                the current records, one JSON object a line
 *   audit-000000000001.jsonl   a full file, named for its first record; the chain runs through all files
 *   audit.key                  the seed of the signing key
 *   audit.head                 where the log ends, authenticated with that key
 *   audit.reserve              space for a full disk (reserve.h)
 *
 * A record starts with `v` (the format, 1), `seq` (from 1), `time` (Unix milliseconds) and `type`, and ends with
 * `prev` and `sig`. A request, a result and a note have the fields in proto/messages/audit.def. A recovery follows a
 * crash, and an alarm a missing or forged head; verification fails from an alarm on. With H as BLAKE2b-256, and
 * values in lower-case hexadecimal:
 *
 *   digest = H(the line's bytes before its last  ","sig":"  )
 *   sig    = Ed25519(digest)
 *   prev   = H(digest and sig of the record before, as raw bytes); zeros in record 1
 *
 * `waldo audit verify` prints the public key, which is enough to check a copy elsewhere.
 *
 * A late grant has a request of its own, whose argv is "held" and the program that asked, and whose last cap is the
 * grant. So has a wrapped program's command at its first change to a file, with "step" and its command line.
 *
 * Missing records are put down to a power cut only if they were not yet synced and the machine has restarted since.
 * A restart is told from the clocks, so a step of the clock can pass for one. All files are kept by default, since a
 * limit lets a flood of commands push older records out. */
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
