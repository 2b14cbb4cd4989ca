/* Writes one step: its log, its blobs and its entry in the catalog. The journal's lock must be held.
 * Records are added, committed before their change is made, and then confirmed or withdrawn. */
#pragma once

#include "hands/journal/catalog.h"
#include "hands/journal/tree.h"

struct writer {
	struct store *store;
	struct step_info info; /* `step` is 0 until something is written */
	bool accepts_loss;     /* what cannot be saved is noted, rather than refused */
	int64_t interruptions; /* how often other steps' changes came between this one's */

	struct arena arena, change; /* `change` lasts until the next writer_confirm */
	struct records pending;
	struct buf packed;
	os_handle log, blobs[STEP_PARTS];
	int64_t log_bytes, last_blob, pending_bytes[STEP_PARTS];
	bool full, spare_dropped;
};

/* Copies `info`. One with a number is an interrupted step, which goes on. */
void writer_init(struct writer *writer, struct store *store, const struct step_info *info);
void writer_release(struct writer *writer);

/* What a step's entry starts as. */
struct step_info step_from_spec(const struct step_spec *spec, struct arena *arena);

bool writer_start(struct writer *writer, struct err *err);

/* The record is valid until the next is added; what it points to is borrowed until writer_confirm. */
struct record *writer_add(struct writer *writer, struct record record);

/* Saves the file at `from` as the record's contents: with SAVE_ITSELF or SAVE_SHARED as a hard link
 * if it can. ERR_LIMIT if it does not fit, unless it is rebuildable or losses are accepted. */
enum saving { SAVE_COPY, SAVE_ITSELF, SAVE_SHARED /* a copy that is never written again */ };
bool writer_save(struct writer *writer, struct record *record, struct spot from, enum saving how, struct err *err);

bool writer_commit(struct writer *writer, struct err *err);
void writer_confirm(struct writer *writer, bool happened);

/* Records what the step left, and enters it in the catalog; one with no net effect is dropped.
 * `written`, unless NULL, gets the paths of the files that it opened for writing. */
struct changes writer_finish(struct writer *writer, struct arena *arena, struct strs *written);
