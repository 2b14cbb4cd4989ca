/* The end of a step: what it left behind, and its entry in the catalog. */
#include "common/os/file.h"
#include "hands/journal/damage.h"
#include "hands/journal/effects.h"
#include "hands/journal/git_index.h"
#include "hands/journal/masked.h"
#include "hands/journal/retention.h"
#include "hands/journal/state.h"
#include "hands/journal/writer.h"

/* Digests catch a later edit that keeps size and time. Past these, a step goes without. */
#define DIGESTS_MAX_FILES 1000
#define DIGESTS_MAX_BYTES (16 * MIB)

#define AFTER_BYTES 256 /* an estimate of one record */

struct review {
	struct writer *writer;
	struct arena arena;
	struct records records;
	struct tree tree;
	struct cursor live, saved;
	int64_t digests, digested;
};

static void review_release(struct review *review)
{
	cursor_release(&review->live);
	cursor_release(&review->saved);
	tree_release(&review->tree);
	arena_release(&review->arena);
}

static void fold(struct review *review)
{
	struct writer *writer = review->writer;

	writer->info.log_bytes = writer->log_bytes;
	writer->info.damage =
	        arena_text(&writer->arena, step_read(writer->store, &writer->info, &review->arena, &review->records));
	writer->info.lossy |= writer->info.damage != NULL;
	FOR_EACH (record, review->records)
		tree_add(&review->tree, record);
}

/* Time alone does not tell: a write through a mapping may leave it as it was. */
static bool is_intact(struct review *review, const struct object *object, struct spot spot, const struct fs_state *now)
{
	struct spot copy;
	struct err ignored;

	return object->written && object->first && object->copy && state_same_version(&object->first->state, now) &&
	       fs_reach(&review->saved, blob_path(review->writer->store, object->copy, &review->arena), &copy,
	                &ignored) &&
	       contents_equal(spot, copy);
}

static void note_after(struct review *review, struct object *object, const char *path)
{
	struct record after = {.kind = RECORD_AFTER, .path = path};
	struct fs_state *state = &after.state;
	struct spot spot;
	struct err ignored;

	if (!fs_reach(&review->live, path, &spot, &ignored) || !fs_stat(spot, &review->arena, state) ||
	    state->kind == FS_NONE)
		return;
	if (object->first && object->restyled)
		fs_read_xattrs(spot, &review->arena, state);
	if (is_intact(review, object, spot, state))
		after.flags |= RECORD_INTACT;
	if (state->kind == FS_FILE && object->precious && state->size <= DIGEST_MAX_BYTES &&
	    (is_git_index(path) ||
	     (review->digests++ < DIGESTS_MAX_FILES && (review->digested += state->size) <= DIGESTS_MAX_BYTES)))
		state->digest = contents_digest(spot, state->size);
	object->after = memcpy(arena_alloc(&review->arena, sizeof(after)), &after, sizeof(after));
	writer_add(review->writer, after);
}

static void note_all_after(struct review *review, struct arena *arena, struct strs *written)
{
	FOR_EACH (node, review->tree.nodes) {
		struct object *object = (*node)->object;
		const char *path = object ? node_path(&review->tree, *node, &review->arena) : NULL;

		if (!path)
			continue;
		note_after(review, object, path);
		if (written && object->after && object->after->state.kind == FS_FILE &&
		    (object->written || !object->first))
			strs_add(arena, written, arena_text(arena, path));
	}
}

static void discard(struct writer *writer)
{
	struct store *store = writer->store;
	struct err ignored;

	/* The log goes last, since saved files without one are a sign of damage. */
	for (enum step_part part = STEP_PARTS; part-- > PART_LOG;)
		if (part == PART_LOG || writer->blobs[part] != NO_HANDLE)
			file_remove(step_path(store, writer->info.step, part, &writer->arena), &ignored);
	store->head.bytes -= writer->info.bytes;

	/* A snapshot names the last step before it, so a number that one may have seen is not used again. */
	if (store->head.last_step == writer->info.step && store->head.last_step > store->head.snapshot_step)
		store->head.last_step--;
	writer->info.step = 0;
}

static void close_step(struct writer *writer)
{
	struct store *store = writer->store;
	int64_t last_change = writer->info.last_seq;
	struct err err;

	writer->accepts_loss = false;

	bool noted =
	        writer_commit(writer, &err) ||
	        (store_spend_ballast(store, (int64_t)writer->pending.n * AFTER_BYTES) && writer_commit(writer, &err));

	writer_confirm(writer, noted);
	writer->info.end_seq = store->head.last_seq;
	writer->info.last_seq = last_change;
	writer->info.ended = clock_unix_ms();
	writer->info.log_bytes = writer->log_bytes;
	writer->info.rebuildable &= !writer->info.damage;
	if (!catalog_end(store, &writer->info, &err) && store_spend_ballast(store, 0))
		catalog_end(store, &writer->info, &err);
}

struct changes writer_finish(struct writer *writer, struct arena *arena, struct strs *written)
{
	OWNED(review) struct review review = {.writer = writer};
	struct step_info *info = &writer->info;
	int64_t held = 0;

	if (writer->log != NO_HANDLE) {
		fold(&review);
		note_all_after(&review, arena, written);

		struct effects effects = effects_of(&review.tree, &review.arena);

		effects_count(effects, info);
		info->reach = effects_reach(effects, &writer->arena);
		held = retention_held(writer->store, info, effects);

		/* Another step's records may make sense only together with these. */
		writer->interruptions += writer->store->head.last_seq != info->last_seq;
		if (step_changed_files(info) || info->kind != STEP_COMMAND || info->beyond_undo || info->lossy ||
		    writer->interruptions)
			close_step(writer);
		else
			discard(writer);
	}
	return (struct changes){.step = step_changed_files(info) || info->kind != STEP_COMMAND ? info->step : 0,
	                        .added = info->added,
	                        .changed = info->changed,
	                        .removed = info->removed,
	                        .journal_bytes = store_bytes(writer->store),
	                        .held_bytes = held,
	                        .rebuildable = info->rebuildable,
	                        .suspect =
	                                info->kind == STEP_COMMAND && masked_suspected(&review.tree) ? info->step : 0,
	                        .lossy = info->lossy};
}
