/* The records of a step's log. */
#pragma once

#include "journal/fs/fs.h"
#include "proto/stored.h"

/* Stored in logs. Up to RECORD_SEEN, `state` is what `path` held just before. */
enum record_kind {
	RECORD_CREATE,
	RECORD_WRITE,
	RECORD_ATTRIBUTES,
	RECORD_REMOVE,
	RECORD_MOVE,
	RECORD_EXCHANGE, /* follows a RECORD_SEEN of `to` */
	RECORD_LINK,
	RECORD_SEEN,    /* no change; mostly the time of a folder whose entries are about to change */
	RECORD_AFTER,   /* what the step left at `path` */
	RECORD_ALIAS,   /* the entry state.id was made to stand for the entry `was` */
	RECORD_RETIMED, /* an undo gave this state to the version whose time was `was` */
	RECORD_TALLY,   /* who wrote the file that the change `was` found at `path` */
	RECORD_KINDS
};

enum record_flag {
	RECORD_SPARE = 1,   /* in a rebuildable folder */
	RECORD_LINKED = 2,  /* the blob is the file itself, not a copy */
	RECORD_LOST = 4,    /* the contents could not be saved; a folder's, not even listed */
	RECORD_INTACT = 8,  /* after: it was open for writing, yet its contents are as they were */
	RECORD_BURIED = 16, /* a move of something of the user's into a rebuildable folder */
	RECORD_BY_UNDO = 32,
	RECORD_TAKEN = 64,      /* create: an undo moves the file itself out of the journal */
	RECORD_FRESH = 128,     /* in a baseline: so new that a write might not show in its times */
	RECORD_SETTLED = 256,   /* write: any write from then on shows in its times */
	RECORD_MERGED = 512,    /* write: an undo keeps what somebody else had changed in it */
	RECORD_BINARY = 1024,   /* after: it is not text */
	RECORD_HELD = 2048,     /* after: another process has it open for writing */
	RECORD_BUILT = 4096,    /* seen: the step filled this folder from nothing, and left it rebuildable */
	RECORD_OPEN = 8192,     /* tally: the step's own command has */
	RECORD_UNSEEN = 16384,  /* tally: writers could not be watched for */
	RECORD_SHARED = 32768,  /* tally: it had a writer when the step came to it */
	RECORD_NO_MASK = 65536, /* after: it was read, and has no mask of a secret in it */
};

/* The journal that a record was read from, and what was added to the number of its step. */
struct record_origin {
	const char *folder;
	int64_t base;
};

/* A record that leaves a file's first bytes unsaved has a checksum that covers this many of them. */
#define SEAM_BYTES KIB

struct record {
	int64_t seq, kind, flags;
	int64_t blob; /* its number within the step; 0 for none */
	int64_t was;  /* what an undo creates or links is the return of this entry */
	const char *path, *to;
	struct fs_state state;

	/* The blob holds the contents past the first `unsaved` bytes, which are those of the next version. Small
	 * files that a step left share one blob, where each starts at its `offset`. */
	int64_t unsaved, offset, checksum;
	int64_t lines; /* after: how many end in the unsaved bytes */

	/* A tally: how often the step opened the file for writing with no record of that; and how often anybody
	 * else closed, moved or removed it. `state.target` names a process outside waldo that had it open. */
	int64_t reopens, strays;

	int64_t step, order, gaps;          /* not stored; the last counts the damaged stretches before it in its log */
	const struct record_origin *origin; /* nor is this; only a timeline sets it */
};

struct records {
	struct record *at;
	size_t n;
};

static inline struct record record_alias(const char *path, int64_t id, int64_t was)
{
	return (struct record){.kind = RECORD_ALIAS, .flags = RECORD_SPARE, .path = path, .state.id = id, .was = was};
}

static inline int64_t record_seam(const struct record *record)
{
	return record->unsaved > SEAM_BYTES ? record->unsaved - SEAM_BYTES : 0;
}

void record_pack(const struct record *record, struct buf *out);

/* Appends the records that are whole and valid. */
struct frames records_parse(struct bytes log, int64_t step, struct arena *arena, struct records *records);

/* A build may make its folder before the evidence that it is rebuildable. This gives RECORD_SPARE to what one step's
 * records, from `first` on, did in each folder that they call RECORD_BUILT. */
void records_mark_built(struct records *records, size_t first);

/* A log also has frames that hold a message. */
bool frame_is_record(struct bytes body);
