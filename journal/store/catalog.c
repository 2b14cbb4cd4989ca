#include "journal/store/catalog.h"

#include "common/os/file.h"
#include "journal/fs/table.h"
#include "journal/store/damage.h"
#include "journal/store/moves.h"

#define CATALOG_MAX_BYTES GIB
#define HAS(part) (1 << (part))
#define ENTERED HAS(PART_GONE + 1)

/* A file that is not there yet is empty. */
static bool read_whole(const struct store *store, const char *name, struct buf *out, struct err *err)
{
	OWNED(arena) struct arena arena = {0};

	return file_read(store_path(store, name, &arena), CATALOG_MAX_BYTES, out, err) || err->code == ERR_NOT_FOUND;
}

bool catalog_add(struct store *store, const struct step_info *step, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(buf) struct buf entry = {0};

	frame_add(&entry, MSG_OF(step_info, step));
	return file_open(store_path(store, "catalog", &arena), FILE_APPEND, &file, err) &&
	       handle_write(file, buf_bytes(&entry), err);
}

/* The catalog comes first, so that no crash leaves an entry in a log alone. */
bool catalog_begin(struct store *store, const struct step_info *step, os_handle log, int64_t *offset, struct err *err)
{
	OWNED(buf) struct buf entry = {0};

	frame_add(&entry, MSG_OF(step_info, step));
	if (!catalog_add(store, step, err) || !fs_write_at(log, *offset, buf_bytes(&entry), err))
		return false;
	*offset += (int64_t)entry.n;
	return true;
}

bool catalog_end(struct store *store, const struct step_info *step, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle log = NO_HANDLE;
	OWNED(buf) struct buf entry = {0};

	if (!catalog_add(store, step, err))
		return false;
	frame_add(&entry, MSG_OF(step_info, step));
	if (!step->damage && file_open(step_path(store, step->step, PART_LOG, &arena), FILE_UPDATE, &log, IGNORED))
		fs_write_at(log, step->log_bytes, buf_bytes(&entry), IGNORED);
	return true;
}

static int by_number(const void *a, const void *b)
{
	return order_of(((const struct step_info *)a)->step, ((const struct step_info *)b)->step);
}

struct step_info *catalog_find(const struct catalog *catalog, int64_t step)
{
	if (!catalog->steps.n)
		return NULL;
	return bsearch(&(struct step_info){.step = step}, catalog->steps.at, catalog->steps.n, sizeof(struct step_info),
	               by_number);
}

void catalog_mark_undone(const struct catalog *catalog, const struct step_info *step)
{
	if (step->undone || step->interrupted || step->failed || !step->ended || step->only.n)
		return;
	FOR_EACH (ref, step->reverts) {
		struct step_info *reverted = ref->journal ? NULL : catalog_find(catalog, ref->step);

		if (reverted && !reverted->undone)
			reverted->partly = step->skipped;
		if (reverted)
			reverted->undone = true;
	}
}

struct loading {
	const struct store *store;
	struct arena *arena, scratch;
	struct catalog *catalog;
	struct step_ref_list numbers; /* of the steps that have files */
	struct table parts;           /* by number: a bit for each part that exists, and ENTERED */
	struct step_info_list bare;   /* entries that have no file at all */
};

static void loading_release(struct loading *loading)
{
	table_release(&loading->parts);
	arena_release(&loading->scratch);
}

static bool list_parts(struct loading *loading, struct err *err)
{
	struct strs names = {0};
	enum step_part part;
	int64_t step;

	if (!fs_list(loading->store->steps, &loading->scratch, &names, err))
		return false;
	FOR_EACH (name, names) {
		if (!step_of_name(*name, &step, &part))
			continue;
		if (!table_number(&loading->parts, step))
			LIST_PUSH(&loading->scratch, loading->numbers)->step = step;
		table_set_number(&loading->parts, step, table_number(&loading->parts, step) | HAS(part));
	}
	return true;
}

static bool was_dropped(int64_t parts)
{
	return (parts & (HAS(PART_LOG) | HAS(PART_GONE))) == HAS(PART_GONE);
}

static void enter(struct loading *loading, struct step_info step)
{
	if (!(table_number(&loading->parts, step.step) & HAS(PART_SPARE))) {
		step.bytes -= step.spare_bytes;
		step.spare_bytes = 0;
	}
	step.undone = step.partly = false;
	*LIST_PUSH(loading->arena, loading->catalog->steps) = step;
}

/* A step that seems to have died may only have lost its last entry. */
static void take_entry(struct loading *loading, struct step_info step, int64_t parts)
{
	struct catalog *catalog = loading->catalog;
	struct step_info copy;

	if (!parts || was_dropped(parts)) {
		catalog->last_dropped = step.step > catalog->last_dropped ? step.step : catalog->last_dropped;
		if (!parts && step.ended)
			*LIST_PUSH(&loading->scratch, loading->bare) = step;
		return;
	}
	if ((!step.ended || (step.interrupted && step.kind != STEP_COMMAND)) &&
	    !step_is_running(loading->store, step.step) &&
	    step_entry_in_log(loading->store, step.step, loading->arena, &copy) && copy.ended > step.ended) {
		step = copy;
		catalog->damaged = true;
	}
	enter(loading, step);
}

/* From the last entry back, so that one that was replaced is dropped. */
static void read_entries(struct loading *loading, struct bytes file)
{
	struct {
		struct bytes *at;
		size_t n;
	} bodies = {0};
	struct frames frames = {file};
	struct step_info step;

	for (struct bytes body; frames_next(&frames, &body);)
		*LIST_PUSH(&loading->scratch, bodies) = body;
	loading->catalog->entries = bodies.n;
	loading->catalog->damaged = frames.overwritten;
	while (bodies.n--) {
		if (!MSG_UNPACK(bodies.at[bodies.n], step_info, &step, loading->arena, IGNORED))
			continue;

		int64_t parts = table_number(&loading->parts, step.step);

		table_set_number(&loading->parts, step.step, parts | ENTERED);
		if (!(parts & ENTERED))
			take_entry(loading, step, parts);
	}
}

/* Format 1 left no mark of a dropped step. But it dropped only builds, and all that ended before some time. */
static void enter_bare(struct loading *loading)
{
	int64_t oldest = INT64_MAX;

	FOR_EACH (step, loading->catalog->steps)
		oldest = step->ended && step->ended < oldest ? step->ended : oldest;
	FOR_EACH (step, loading->bare)
		if (step->log_bytes || step->damage || (!step->rebuildable && step->ended > oldest))
			enter(loading, *step);
}

static void recover_unlisted(struct loading *loading)
{
	struct step_info step;

	FOR_EACH (number, loading->numbers) {
		int64_t parts = table_number(&loading->parts, number->step);

		if (parts & ENTERED || was_dropped(parts) ||
		    !(step_entry_in_log(loading->store, number->step, loading->arena, &step) ||
		      step_entry_guess(loading->store, number->step, loading->arena, &step)))
			continue;
		enter(loading, step);
		loading->catalog->damaged = true;
	}
}

/* One of which only saved files are left takes its place in time from the step before it. */
static void put_in_order(struct catalog *catalog)
{
	LIST_SORT(catalog->steps, by_number);
	for (size_t i = 1; i < catalog->steps.n; i++) {
		struct step_info *step = &catalog->steps.at[i];

		if (!step->first_seq)
			step->first_seq = step->last_seq = step->end_seq = step[-1].end_seq;
	}
}

bool catalog_load(const struct store *store, struct arena *arena, struct catalog *catalog, struct err *err)
{
	OWNED(buf) struct buf file = {0};
	OWNED(loading) struct loading loading = {store, arena, .catalog = catalog};

	*catalog = (struct catalog){0};
	if (!read_whole(store, "catalog", &file, err) || !list_parts(&loading, err))
		return false;
	read_entries(&loading, buf_bytes(&file));
	enter_bare(&loading);
	recover_unlisted(&loading);
	put_in_order(catalog);
	for (size_t i = catalog->steps.n; i--;)
		catalog_mark_undone(catalog, &catalog->steps.at[i]);
	return true;
}

bool catalog_compact(const struct store *store, const struct catalog *catalog, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf file = {0};

	FOR_EACH (step, catalog->steps)
		frame_add(&file, MSG_OF(step_info, step));
	return file_replace(store_path(store, "catalog", &arena), buf_bytes(&file), err);
}

bool step_changed_files(const struct step_info *step)
{
	return step->added || step->changed || step->removed || step->damage;
}

bool step_may_touch(const struct step_info *step, struct strs paths)
{
	struct strs area = step->reach && !step->damage ? STRS(step->reach) : step->roots;

	FOR_EACH (path, paths)
		if (paths_meet_any(*path, area))
			return true;
	return false;
}

bool snapshots_load(const struct store *store, struct arena *arena, struct snapshot_info_list *snapshots,
                    struct err *err)
{
	OWNED(buf) struct buf file = {0};
	struct snapshot_info snapshot;

	if (!read_whole(store, "snapshots", &file, err))
		return false;
	for (struct bytes rest = buf_bytes(&file), body; frame_next(&rest, &body);)
		if (MSG_UNPACK(body, snapshot_info, &snapshot, arena, err) && snapshot.name && snapshot.folder)
			*LIST_PUSH(arena, *snapshots) = snapshot;
	return true;
}

/* The file is replaced as a whole, so no crash tears it. */
bool snapshots_whole(const struct store *store)
{
	OWNED(buf) struct buf file = {0};
	int64_t count = 0;

	read_whole(store, "snapshots", &file, IGNORED);

	struct frames frames = {buf_bytes(&file)};

	for (struct bytes body; frames_next(&frames, &body);)
		count++;
	return !frames.gaps && frames.end == (int64_t)file.n && count >= store->head.snapshots;
}

bool snapshots_save(struct store *store, struct snapshot_info_list snapshots, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf file = {0};
	const char *path = store_path(store, "snapshots", &arena);

	FOR_EACH (snapshot, snapshots)
		frame_add(&file, MSG_OF(snapshot_info, snapshot));
	store->head.snapshots = 0;
	if (!store_flush(store, err) ||
	    !(snapshots.n ? file_replace_unsynced(path, buf_bytes(&file), err) : file_remove(path, err)))
		return false;
	store->head.snapshots = (int64_t)snapshots.n;
	return true;
}
