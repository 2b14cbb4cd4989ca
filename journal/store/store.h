/* One workspace's journal on disk: its lock, its counters, and where each step's files are.
 *
 * It is the folder journals/HASH, named for the workspace's name in hands/store/places.h. This is format 2:
 *
 *   head, turn           struct store_head, and the lock; the place next in line for the lock
 *   catalog, snapshots   step_info and snapshot_info messages; a step's last entry counts
 *   steps/N.log          step N's records (record.h), between copies of its first and last entry
 *   steps/N.gone         empty; marks a dropped step
 *   steps/N.kept/        saved contents, each named by its number in 40 digits
 *   steps/N.spare/       the same, from rebuildable folders
 *   pool/                the bytes of large files, and each path's last version (pool.h)
 *   baseline/            copies for capture by scanning
 *   trash/, ballast      what waits to be freed; space for a full disk
 *   workspace            the workspace's name
 *   roots                the folders that its steps could write, so that requests elsewhere need not read the catalog
 *
 * Logs and catalogs are the frames of proto/stored.h: the bytes C1 4A, a length, a checksum (the start of
 * SipHash-2-4 with a key of zeros) and a msgpack body. A frame that a crash tore is skipped. An entry has the length
 * of its log, so any other gap shows.
 *
 * Format 1 has a shorter head, and logs with records alone. It is still read, but a step whose entry is lost then
 * comes back without its command and session, and only for its changes inside the workspace. */
#pragma once

#include "journal/store/record.h"
#include "proto/messages.h"

#define LOG_MAX_BYTES (4 * GIB)

/* Shared by all who use the journal; valid while the lock is held. */
struct store_head {
	int64_t magic, format;
	int64_t last_step, last_seq;
	int64_t bytes;          /* held by steps and by the pool */
	int64_t baseline_bytes; /* held for capture by scanning */
	int64_t snapshot_step;  /* the last step before the latest snapshot */
	int64_t synced_seq;
	int64_t ballast;

	/* While the lock's holder makes changes: their step, and where their records start. The counters above are
	 * written only now and then meanwhile. */
	int64_t busy_step, busy_offset;

	/* Format 1 ends here. */
	int64_t snapshots; /* their file holds at least this many */
	int64_t check;     /* of all the above */
};

struct store {
	struct arena arena;
	const char *folder, *workspace; /* the latter by its name, which is no path to use once it has moved */
	struct journal_limits limits;
	struct store_head head, stored;
	os_handle head_file, turn, steps;
	int lock_depth;
	struct timeline *timeline; /* the one that it is part of, if any */
	bool shelving;             /* the pool's bench is in use */
};

/* The folder that holds, or would hold, a workspace's journal. */
const char *store_folder(const char *journals, const char *workspace, struct arena *arena);

bool store_is_for(const struct store *store, const char *workspace);
bool store_exists(const char *folder);

/* With no `workspace`, ERR_NOT_FOUND rather than a new journal. */
struct store *store_open(const char *folder, const char *workspace, struct journal_limits limits, struct err *err);
struct store *store_of_step(const struct step_spec *spec, struct err *err);
void store_release(struct store **store);

/* Nests. Settles a change that a dead process was making. */
bool store_lock(struct store *store, struct err *err);
bool store_lock_for(struct store **store, const struct step_spec *spec, struct err *err); /* opens it if it is NULL */
void store_unlock(struct store *store);

/* A step is marked before each of its changes. A flush, which an unlock includes, writes the head and ends the mark. */
bool store_mark_busy(struct store *store, int64_t step, int64_t offset, struct err *err);
bool store_flush(struct store *store, struct err *err);

const char *store_path(const struct store *store, const char *name, struct arena *arena);
int64_t store_bytes(const struct store *store);

/* What may be written to the journal's disk while leaving it a margin. */
int64_t store_disk_room(const struct store *store);

/* The ballast is given up on a full disk: up to half so that commands can remove files and end, and all for an undo. */
void store_take_ballast(struct store *store);
bool store_spend_ballast(struct store *store, int64_t bytes);
bool store_drop_ballast(struct store *store);

/* A step is a log and two folders of blobs, one for those from rebuildable folders. Its log is locked while it runs.
 * When it is dropped, an empty PART_GONE takes the log's place until the catalog has forgotten it. */
enum step_part { PART_LOG, PART_KEPT, PART_SPARE, STEP_PARTS, PART_GONE = STEP_PARTS };

const char *step_path(const struct store *store, int64_t step, enum step_part part, struct arena *arena);
bool step_of_name(const char *name, int64_t *step, enum step_part *part);
bool step_is_running(const struct store *store, int64_t step);
bool step_records(const struct store *store, int64_t step, struct arena *arena, struct records *records,
                  struct err *err);

/* Long, since ext4 searches a block of a folder entry by entry: a link costs less with few names to a block. */
const char *blob_name(int64_t blob, struct arena *arena);

/* Where a record's contents are; NULL if it saved none. Those of a large file may be on a shelf instead (pool.h). */
const char *blob_path(const struct store *store, const struct record *record, struct arena *arena);
const char *shelf_path(const struct store *store, const struct record *record, struct arena *arena);
