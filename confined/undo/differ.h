/* What the files of the request diff share. */
#pragma once

#include "confined/undo/patch.h"
#include "confined/undo/taken_back.h"
#include "confined/undo/worker.h"

#define EVENT_BYTES (64 * KIB)

struct differ {
	struct worker *worker;
	struct journal journal;
	struct span span;
	struct strs paths;
	bool by_file;
	struct taken_back taken; /* what is left out then */
	struct {
		const struct record **at;
		size_t n;
	} later_moves;
	struct tree later;        /* what came after the span; folded when a folder's move needs it */
	struct strs *later_names; /* by a node's index there: the names that it had in it before */
	struct cursor live;
	struct arena scratch; /* lasts for one effect */
	struct buf text;
	struct diff_info info;
	bool unheard;
	bool any_identity; /* a file may stand for another that looks the same */
};

void differ_flush(struct differ *differ, size_t at_least);
const char *differ_name(struct differ *differ, const char *path); /* as a patch spells it */
void differ_note_unknown(struct differ *differ, const char *path);

/* Fills in a link's text. True for a file whose text is wanted. */
bool side_needs_reading(struct patch_side *side);

/* False if a version that the patch needs is nowhere to be had. */
bool differ_load_sides(struct differ *differ, const struct effect *effect, struct patch_side *before,
                       struct patch_side *after);
void differ_add_folder_move(struct differ *differ, const struct effect *effect);
