#include "journal/store/damage.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "journal/store/effects.h"
#include "journal/store/mend.h"
#include "journal/store/pool.h"

/* An entry of format 1 has no length, but its log and its saved contents were never less than its `bytes`. */
static bool lacks_records(const struct step_info *step, struct records records, struct frames frames, int64_t size)
{
	int64_t bytes = size;

	if (frames.gaps)
		return true;
	if (step->log_bytes)
		return frames.end < step->log_bytes;
	if (!step->ended || step->interrupted)
		return frames.overwritten;
	FOR_EACH (record, records)
		bytes += record->blob ? record->state.space : 0;
	return frames.end < size || bytes < step->bytes;
}

static size_t count_unnamed(const char *folder, struct records records, struct arena *arena)
{
	OWNED(table) struct table named = {0};
	struct strs names = folder_names(folder, arena);
	size_t count = 0;

	FOR_EACH (record, records)
		table_set(&named, record->blob, NULL, record);
	FOR_EACH (name, names)
		count += !table_get(&named, strtoll(*name, NULL, 10), NULL);
	return count;
}

static const char *describe(const struct store *store, int64_t step, const char *fault, struct records records,
                            struct arena *arena)
{
	const char *kept = step_path(store, step, PART_KEPT, arena);
	size_t unnamed = count_unnamed(kept, records, arena);
	const char *text = arena_format(arena, "the log of step %" PRId64 " is damaged: %s %s", step,
	                                step_path(store, step, PART_LOG, arena), fault);

	if (!unnamed)
		return text;
	return arena_format(arena, "%s. %s still holds %zu saved file%s that no record names; copy out what you miss",
	                    text, kept, unnamed, unnamed == 1 ? "" : "s");
}

static const char *read_log(const struct store *store, const struct step_info *step, struct arena *arena,
                            struct records *records, struct frames *frames)
{
	OWNED(buf) struct buf log = {0};
	size_t first = records->n;
	struct err err;

	if (!file_read(step_path(store, step->step, PART_LOG, arena), LOG_MAX_BYTES, &log, &err)) {
		if (file_info(step_path(store, step->step, PART_GONE, arena)).kind != FILE_MISSING)
			return NULL;
		return describe(store, step->step,
		                err.code == ERR_NOT_FOUND ? "is missing"
		                                          : arena_format(arena, "cannot be read (%s)", err.text),
		                (struct records){0}, arena);
	}

	struct bytes entry = {log.at,
	                      step->log_start > 0 && (size_t)step->log_start <= log.n ? (size_t)step->log_start : 0};

	*frames = records_parse((struct bytes){buf_text(&log) + entry.n, log.n - entry.n}, step->step, arena, records);
	frames->end += (int64_t)entry.n;
	records_mark_built(records, first);

	struct records own = {records->n > first ? records->at + first : NULL, records->n - first};

	if (!lacks_records(step, own, *frames, (int64_t)log.n)) {
		if (frames->overwritten || (entry.n && !frame_next(&entry, &(struct bytes){0})))
			mend_notice(store, arena_format(arena, "steps/%" PRId64 ".log", step->step),
			            "none of its records is lost");
		return step->damage;
	}
	return describe(store, step->step,
	                !log.n                                ? "is empty"
	                : frames->gaps || frames->overwritten ? "is overwritten in part"
	                                                      : "is cut short",
	                own, arena);
}

const char *step_read(const struct store *store, const struct step_info *step, struct arena *arena,
                      struct records *records)
{
	return read_log(store, step, arena, records, &(struct frames){0});
}

/* What is on a shelf is counted as the pool's. */
static int64_t bytes_held(const struct store *store, const struct record *record, struct arena *arena)
{
	if (!record->blob ||
	    (record->state.size >= LARGE_BYTES && file_info(blob_path(store, record, arena)).kind == FILE_MISSING))
		return 0;
	return record->unsaved || record->kind == RECORD_AFTER ? record->state.size - record->unsaved
	                                                       : record->state.space;
}

size_t step_recount(const struct store *store, struct step_info *step, struct arena *arena)
{
	OWNED(arena) struct arena scratch = {0};
	OWNED(tree) struct tree tree = {0};
	struct file_info log = file_info(step_path(store, step->step, PART_LOG, &scratch));
	struct records records = {0};
	struct frames frames = {0};

	step->damage = arena_text(arena, read_log(store, step, &scratch, &records, &frames));
	step->log_bytes = frames.end;
	step->bytes = log.size;
	step->spare_bytes = 0;
	FOR_EACH (record, records) {
		int64_t saved = bytes_held(store, record, &scratch);

		tree_add(&tree, record);
		step->bytes += saved;
		step->spare_bytes += record->flags & RECORD_SPARE ? saved : 0;
		step->lossy |= (record->flags & (RECORD_LOST | RECORD_SPARE)) == RECORD_LOST;
		step->last_seq = record->kind >= RECORD_AFTER ? step->last_seq : record->seq;
		step->end_seq = record->seq;
	}
	effects_count(effects_of(&tree, &scratch), step);
	step->rebuildable &= !step->damage;
	step->end_seq = step->end_seq > step->last_seq ? step->end_seq : step->last_seq;
	step->ended = log.modified_ms > step->started ? log.modified_ms : step->started;
	return records.n;
}

bool step_entry_in_log(const struct store *store, int64_t step, struct arena *arena, struct step_info *entry)
{
	OWNED(buf) struct buf log = {0};
	struct step_info found;
	bool any = false;

	file_read(step_path(store, step, PART_LOG, arena), LOG_MAX_BYTES, &log, IGNORED);
	for (struct bytes rest = buf_bytes(&log), body; frame_next(&rest, &body);) {
		if (!frame_is_record(body) && MSG_UNPACK(body, step_info, &found, arena, IGNORED) &&
		    found.step == step) {
			*entry = found;
			any = true;
		}
	}
	return any;
}

/* What the step was allowed to write is lost with its entry, so only records within the workspace are believed. */
bool step_entry_guess(const struct store *store, int64_t step, struct arena *arena, struct step_info *entry)
{
	OWNED(arena) struct arena scratch = {0};
	struct file_info log = file_info(step_path(store, step, PART_LOG, &scratch));
	struct file_info kept = file_info(step_path(store, step, PART_KEPT, &scratch));
	struct records records = {0};

	*entry = (struct step_info){.step = step, .started = log.size ? log.modified_ms : kept.modified_ms};
	if (!log.size && kept.kind == FILE_MISSING)
		return false;
	strs_add(arena, &entry->argv, "(unknown)");
	strs_add(arena, &entry->roots, arena_text(arena, store->workspace));
	if (!step_recount(store, entry, arena) && !entry->damage && kept.kind != FILE_MISSING)
		entry->damage = describe(store, step, "has no records", records, arena);
	step_records(store, step, &scratch, &records, IGNORED);
	entry->first_seq = records.n ? records.at[0].seq : 0;
	FOR_EACH (record, records) {
		if (record->flags & RECORD_BY_UNDO)
			entry->kind = STEP_UNDO;
		if (!entry->damage && !path_within(record->path, store->workspace))
			entry->damage =
			        arena_format(arena,
			                     "the entry of step %" PRId64 " is damaged, so what it changed outside "
			                     "the workspace stays; what it saved is in %s",
			                     step, step_path(store, step, PART_KEPT, arena));
	}
	return true;
}
