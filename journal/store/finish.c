/* The end of a step: what it left behind, and its entry in the catalog. */
#include "common/os/file.h"
#include "journal/store/damage.h"
#include "journal/store/effects.h"
#include "journal/store/left.h"
#include "journal/store/masked.h"
#include "journal/store/obeyed.h"
#include "journal/store/retention.h"
#include "journal/store/writer.h"

#define AFTER_BYTES 256 /* an estimate of one record */

/* The log, and then the tallies that are still pending. */
static void fold(struct writer *writer, struct tree *tree)
{
	struct record *tallies = arena_alloc(&tree->arena, writer->pending.n * sizeof(*tallies));
	struct records records = {0};

	writer->info.log_bytes = writer->log_bytes;
	writer->info.damage =
	        arena_text(&writer->arena, step_read(writer->store, &writer->info, &tree->arena, &records));
	writer->info.lossy |= writer->info.damage != NULL;
	FOR_EACH (record, records)
		tree_add(tree, record);
	for (size_t i = 0; i < writer->pending.n; i++) {
		tallies[i] = writer->pending.at[i];
		tallies[i].path = arena_text(&tree->arena, tallies[i].path);
		tree_add(tree, &tallies[i]);
	}
}

static void list_opened(const struct tree *tree, struct opened *opened)
{
	FOR_EACH (node, tree->nodes) {
		const struct object *object = (*node)->object;

		if (object && object->after && object->after->state.kind == FS_FILE && (*node)->parent &&
		    (object->written || !object->first))
			strs_add(&opened->arena,
			         object->first && object->partials && !object->copy && !object->lost ? &opened->appended
			                                                                             : &opened->written,
			         node_path(tree, *node, &opened->arena));
	}
}

static void discard(struct writer *writer)
{
	struct store *store = writer->store;

	/* The log goes last, since saved files without one are a sign of damage. */
	for (enum step_part part = STEP_PARTS; part-- > PART_LOG;)
		if (part == PART_LOG || writer->blobs[part] != NO_HANDLE)
			file_remove(step_path(store, writer->info.step, part, &writer->arena), IGNORED);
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

	writer->accepts_loss = false;

	bool noted = writer_commit(writer, IGNORED) ||
	             (store_spend_ballast(store, (int64_t)writer->pending.n * AFTER_BYTES) &&
	              writer_commit(writer, IGNORED));

	writer_confirm(writer, noted);
	writer->info.end_seq = store->head.last_seq;
	writer->info.last_seq = last_change;
	writer->info.ended = clock_unix_ms();
	writer->info.log_bytes = writer->log_bytes;
	writer->info.rebuildable &= !writer->info.damage;
	if (!catalog_end(store, &writer->info, IGNORED) && store_spend_ballast(store, 0))
		catalog_end(store, &writer->info, IGNORED);
}

struct changes writer_finish(struct writer *writer, struct opened *opened)
{
	OWNED(tree) struct tree tree = {0};
	struct step_info *info = &writer->info;
	int64_t held = 0, instructions = 0;

	if (writer->log != NO_HANDLE) {
		fold(writer, &tree);
		left_note(writer, &tree);
		if (opened)
			list_opened(&tree, opened);

		struct effects effects = effects_of(&tree, &tree.arena);

		effects_count(effects, info);
		info->reach = effects_reach(effects, &writer->arena);
		instructions = info->kind == STEP_COMMAND ? obeyed_changed(effects, info->roots) : 0;
		held = retention_held(writer->store, info->bytes + writer->shelved, effects);

		/* Another step's records may make sense only together with these. */
		writer->interruptions += writer->store->head.last_seq != info->last_seq;
		if (step_changed_files(info) || (info->kind != STEP_COMMAND && !info->failed) || info->beyond_undo ||
		    info->lossy || writer->interruptions)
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
	                        .suspect = info->kind == STEP_COMMAND && masked_suspected(&tree) ? info->step : 0,
	                        .lossy = info->lossy,
	                        .instructions = instructions};
}
