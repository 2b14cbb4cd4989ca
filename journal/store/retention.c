#include "journal/store/retention.h"

#include "common/os/file.h"
#include "common/text.h"
#include "journal/store/pool.h"

#define DAY_MS ((int64_t)24 * 60 * 60 * 1000)
#define HELD_LITTLE MIB
#define HELD_MUCH (32 * MIB)

void retention_trash(const struct store *store, const char *path)
{
	OWNED(arena) struct arena arena = {0};
	struct err err;
	char name[17];

	random_hex(name, sizeof(name));
	if (!file_rename(path, arena_format(&arena, "%s/trash/%s", store->folder, name), &err) &&
	    err.code != ERR_NOT_FOUND)
		file_remove(path, &err);
}

void retention_trash_part(const struct store *store, int64_t step, enum step_part part)
{
	OWNED(arena) struct arena arena = {0};

	retention_trash(store, step_path(store, step, part, &arena));
}

void retention_empty_trash(const struct store *store)
{
	OWNED(arena) struct arena arena = {0};
	const char *trash = store_path(store, "trash", &arena);
	struct strs names = folder_names(trash, &arena);

	FOR_EACH (name, names)
		file_remove(arena_format(&arena, "%s/%s", trash, *name), IGNORED);
}

int64_t retention_expiry(int64_t days)
{
	int64_t now = clock_unix_ms();

	return days < now / DAY_MS ? now - days * DAY_MS : 0;
}

int64_t retention_age_limit(struct journal_limits limits)
{
	return limits.max_days ? retention_expiry(limits.max_days) : 0;
}

static void account(struct store *store, int64_t bytes, struct freed *freed)
{
	store->head.bytes = store->head.bytes > bytes ? store->head.bytes - bytes : 0;
	freed->bytes += bytes;
}

/* The mark takes no room, so a full disk cannot make a dropped step pass for a damaged one. */
static void mark_gone(const struct store *store, int64_t step)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle mark = NO_HANDLE;
	const char *path = step_path(store, step, PART_GONE, &arena);

	file_rename(step_path(store, step, PART_LOG, &arena), path, IGNORED);
	if (file_open(path, FILE_UPDATE, &mark, IGNORED))
		file_truncate(mark, 0, IGNORED);
}

static void drop_step(struct store *store, struct step_info *step, struct freed *freed)
{
	mark_gone(store, step->step);
	for (enum step_part part = PART_LOG; part < STEP_PARTS; part++)
		retention_trash_part(store, step->step, part);
	account(store, step->bytes, freed);
	freed->steps++;
	step->ended = 0;
}

int64_t retention_held(const struct store *store, int64_t saved, struct effects effects)
{
	int64_t held = 0;

	FOR_EACH (effect, effects) {
		int64_t left = effect->file.new_size > 0 ? effect->file.new_size : 0;

		held += effect->file.old_size > left ? effect->file.old_size - left : 0;
	}
	held = held < saved ? held : saved;
	return held >= HELD_MUCH || (held >= HELD_LITTLE && held > fs_space(store->head_file).free / 10) ? held : 0;
}

/* The entry comes last, since the disk may have no room for it before. */
void retention_free_saved(struct store *store, struct step_info *step, struct freed *freed)
{
	OWNED(arena) struct arena arena = {0};
	int64_t log = file_info(step_path(store, step->step, PART_LOG, &arena)).size;

	retention_trash_part(store, step->step, PART_KEPT);
	retention_trash_part(store, step->step, PART_SPARE);
	retention_empty_trash(store);

	int64_t pooled = pool_sweep(store, INT64_MAX);

	freed->bytes += pooled;
	if (step->bytes <= log && !pooled)
		return;
	account(store, step->bytes - log, freed);
	step->bytes = log;
	step->spare_bytes = 0;
	step->lossy = true;
	catalog_add(store, step, IGNORED);
}

/* A snapshot is of no use once a step that came after it is gone. */
static bool drop_snapshots(struct store *store, int64_t last_dropped, struct arena *arena, struct err *err)
{
	struct snapshot_info_list all = {0}, kept = {0};

	if (!snapshots_load(store, arena, &all, err))
		return false;
	FOR_EACH (snapshot, all)
		if (snapshot->step >= last_dropped)
			*LIST_PUSH(arena, kept) = *snapshot;
	return kept.n == all.n || snapshots_save(store, kept, err);
}

static void shed_spare(struct store *store, struct catalog *catalog, int64_t above, struct freed *freed)
{
	FOR_EACH (step, catalog->steps) {
		if (store_bytes(store) <= above)
			return;
		if (step->ended && step->rebuildable && step->kind == STEP_COMMAND && !step->beyond_undo) {
			drop_step(store, step, freed);
		} else if (step->ended && step->spare_bytes) {
			retention_trash_part(store, step->step, PART_SPARE);
			account(store, step->spare_bytes, freed);
		}
	}
}

bool retention_shed(struct store *store, struct shedding shedding, struct freed *freed, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct catalog catalog;
	int64_t last_dropped = 0;

	if (!catalog_load(store, &arena, &catalog, err))
		return false;
	FOR_EACH (step, catalog.steps) {
		if (!step->ended || step->ended >= shedding.ended_before)
			continue;
		drop_step(store, step, freed);
		last_dropped = step_changed_files(step) ? step->step : last_dropped;
	}
	shed_spare(store, &catalog, shedding.spare_above, freed);
	return !last_dropped || drop_snapshots(store, last_dropped, &arena, err);
}

bool retention_fits(const struct store *store, int64_t bytes, int64_t disk_bytes)
{
	return (!bytes || bytes <= store->limits.max_bytes - store_bytes(store)) &&
	       (!disk_bytes || disk_bytes <= store_disk_room(store));
}

/* A tenth more than is needed goes, so that the catalog is not read again for the next file. */
void retention_make_room(struct store *store, int64_t bytes, int64_t disk_bytes)
{
	int64_t by_cap = store->limits.max_bytes - store->limits.max_bytes / 10 - bytes;
	int64_t short_of = disk_bytes ? disk_bytes - store_disk_room(store) : 0;
	int64_t by_disk = short_of > 0 ? store_bytes(store) - store_bytes(store) / 10 - short_of : INT64_MAX;
	struct shedding shedding = {retention_age_limit(store->limits), by_cap < by_disk ? by_cap : by_disk};

	retention_shed(store, shedding, &(struct freed){0}, IGNORED);
	retention_empty_trash(store);
	pool_sweep(store, 0);
	if (!retention_fits(store, bytes, disk_bytes))
		pool_sweep(store, INT64_MAX);
}

bool retention_refuse(const struct store *store, int64_t bytes, struct err *err)
{
	OWNED(buf) struct buf why = {0};

	text_size(&why, bytes);
	if (retention_fits(store, bytes, 0)) {
		buf_puts(&why, " would leave the journal's disk too full");
	} else {
		buf_puts(&why, " does not fit in the journal, which holds ");
		text_size(&why, store_bytes(store));
		buf_puts(&why, " of its journal_size of ");
		text_size(&why, store->limits.max_bytes);
	}
	return err_set(err, ERR_LIMIT, "%s; `waldo history purge` frees space", buf_text(&why));
}
