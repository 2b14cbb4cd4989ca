/* Saves what a change is about to lose, once in a step. Wardens and undo both make their changes
 * through it: one or more of the calls below, writer_commit, the change, and recorder_confirm. */
#pragma once

#include "journal/store/writer.h"

struct recorder {
	struct writer writer;
	struct table known; /* by an entry's ID: what this step has recorded of it */
	int64_t flags;      /* for the records to come: RECORD_SPARE, RECORD_BURIED, RECORD_BY_UNDO */

	struct buf folder; /* the last one whose time was noted */
};

void recorder_release(struct recorder *recorder);

/* `was` is the entry that an undo is bringing back, or 0. */
void record_create(struct recorder *recorder, struct spot at, enum fs_kind kind, int64_t was);
void record_link(struct recorder *recorder, struct spot at, struct spot to, int64_t was);
void record_attributes(struct recorder *recorder, struct spot at);
void record_folder(struct recorder *recorder, const char *path, struct fs_state state); /* its time alone */
void record_exchange(struct recorder *recorder, struct spot at, struct spot to);
bool record_remove(struct recorder *recorder, struct spot at, struct err *err);
bool record_move(struct recorder *recorder, struct spot at, struct spot to, struct err *err);

/* The change leaves the first `untouched` bytes as they are, which for an append is all of them. */
#define ALL_UNTOUCHED INT64_MAX
bool record_write(struct recorder *recorder, struct spot at, int64_t untouched, struct err *err);

/* Somebody else has written the file, so its next change saves it again. */
void recorder_forget(struct recorder *recorder, int64_t id);

/* A whole tree leaves for a place that is not recorded, or comes from one to the path `to`. */
bool record_departure(struct recorder *recorder, struct spot at, struct err *err);
bool record_arrival(struct recorder *recorder, struct spot at, struct spot to, struct err *err);

/* `made`, unless NULL, is where record_create's entry now is; its ID is returned. */
int64_t recorder_confirm(struct recorder *recorder, bool happened, const struct spot *made);

/* Whether this step made the entry. */
bool recorder_made(struct recorder *recorder, struct spot at);
