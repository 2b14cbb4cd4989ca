/* The audit log's files and formats: what its writer and its verifier share. See hands/audit/audit.h. */
#pragma once

#include <sodium.h>

#include "common/buf.h"
#include "common/os/paths.h"

#define LEDGER_VERSION 1
#define LEDGER_MAX_LINE (128 * MIB)
#define LEDGER_HASH_BYTES 32

/* Records that the log writes about itself: after a crash, and after what only tampering explains. */
#define LEDGER_RECOVERY "recovery"
#define LEDGER_ALARM "alarm"

struct ledger {
	struct arena arena;
	const char *folder, *log, *head, *key;
	uint8_t public_key[crypto_sign_PUBLICKEYBYTES];
	uint8_t secret_key[crypto_sign_SECRETKEYBYTES];
	uint8_t mark_key[crypto_auth_KEYBYTES];
};

/* Where the log ends. A chain cannot show that its tail was cut, so this is kept beside it. */
struct mark {
	int64_t seq;    /* the last record; 0 before the first */
	int64_t size;   /* of the current file */
	int64_t first;  /* the record that the current file starts with */
	int64_t oldest; /* the first record that was not retired */
	int64_t boot;   /* when the machine had started */
	uint8_t hash[LEDGER_HASH_BYTES];
};

enum mark_slot { MARK_WRITTEN, MARK_SYNCED };

struct entry {
	int64_t seq;
	bool is_recovery, is_alarm;
	uint8_t prev[LEDGER_HASH_BYTES];
	uint8_t digest[LEDGER_HASH_BYTES]; /* what is signed */
	uint8_t signature[crypto_sign_BYTES];
	uint8_t hash[LEDGER_HASH_BYTES]; /* the next record's `prev` */
};

void ledger_locate(struct ledger *ledger, const struct paths *paths);
void ledger_release(struct ledger *ledger);

/* Whether there is a key or any file of records. */
bool ledger_exists(const struct ledger *ledger);
bool ledger_create(struct ledger *ledger, struct err *err);
bool ledger_load_key(struct ledger *ledger, struct err *err);

/* The path, from malloc, of the full file that starts with record `first`. */
char *ledger_archive(const struct ledger *ledger, int64_t first);

/* The paths of the full files, oldest first, and the record that one is named for. */
struct strs ledger_archives(const struct ledger *ledger, struct arena *arena);
int64_t ledger_archive_first(const char *path);

/* False if the mark is missing or was not written with this key. */
bool mark_read(const struct ledger *ledger, enum mark_slot slot, struct mark *mark);
bool mark_write(const struct ledger *ledger, enum mark_slot slot, const struct mark *mark, struct err *err);

/* Whether the machine may have lost power since the mark was written. */
bool mark_predates_boot(const struct mark *mark);
int64_t mark_boot_now(void);

/* Makes the line that follows `mark`, and moves the mark past it. `fields` is a JSON object. */
void entry_seal(const struct ledger *ledger, struct mark *mark, const char *type, struct bytes fields,
                struct buf *line);

/* Takes a line with its '\n'. False if it does not have a record's form. */
bool entry_parse(struct bytes line, struct entry *entry);
bool entry_is_signed(const struct ledger *ledger, const struct entry *entry);
bool entry_follows(const struct entry *entry, const struct mark *mark);
void mark_advance(struct mark *mark, const struct entry *entry, size_t length);

struct ledger_summary {
	int64_t first, last; /* the records that were checked; none if last < first */
	int64_t recoveries;
	int64_t torn_bytes;   /* of a last line that a crash cut short */
	int64_t lost_records; /* not yet synced when the power went */
};

/* Checks all that is kept, or with `recent` the current file alone. The error names the first
 * place that is wrong. The key must be loaded. Safe beside a writer. */
bool ledger_verify(const struct ledger *ledger, bool recent, struct ledger_summary *summary, struct err *err);
