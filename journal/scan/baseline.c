#include "journal/scan/baseline.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "journal/fs/contents.h"
#include "journal/git/rebuildable.h"
#include "journal/store/retention.h"
#include "journal/store/state.h"
#include "rules/lists.h"

#define MANIFEST_MAX_BYTES (2 * GIB)

struct walk {
	struct baseline *baseline;
	struct rebuildable *rebuildable;
	const char *state; /* waldo's own folder, which a root may contain */
	int64_t bytes, max_bytes, fresh_after;
};

void baseline_release(struct baseline *baseline)
{
	table_release(&baseline->then.by_path);
	table_release(&baseline->now.by_path);
	cursor_release(&baseline->live);
	cursor_release(&baseline->copies);
	arena_release(&baseline->arena);
}

static void index_listing(struct listing *listing)
{
	FOR_EACH (entry, listing->entries)
		table_set(&listing->by_path, 0, entry->path, entry);
}

const struct record *listing_find(const struct listing *listing, const char *path)
{
	return table_get(&listing->by_path, 0, path);
}

static const char *copy_path(struct baseline *baseline, int64_t blob)
{
	return arena_format(&baseline->arena, "%s/%" PRId64, baseline->folder, blob);
}

bool baseline_reach_copy(struct baseline *baseline, const struct record *entry, struct spot *copy)
{
	return entry->blob && fs_reach(&baseline->copies, copy_path(baseline, entry->blob), copy, IGNORED);
}

static bool is_as_copied(struct baseline *baseline, const struct record *then)
{
	OWNED(cursor) struct cursor cursor = {0};
	struct contents live, copy;

	return then->blob && contents_of_file(&cursor, then->path, &baseline->arena, &live) &&
	       contents_of_file(&baseline->copies, copy_path(baseline, then->blob), &baseline->arena, &copy) &&
	       contents_equal(&live, &copy);
}

static void compare(struct baseline *baseline, struct spot spot, struct record *entry)
{
	const struct record *then = listing_find(&baseline->then, entry->path);
	bool alike = then && then->state.id == entry->state.id && state_same_version(&then->state, &entry->state);

	if (alike && then->state.changed == entry->state.changed && !(then->flags & RECORD_FRESH) &&
	    !((then->flags ^ entry->flags) & (RECORD_LOST | RECORD_SPARE))) {
		entry->state.xattrs = then->state.xattrs;
		entry->blob = then->blob;
		return;
	}
	baseline->stale = true;
	fs_read_xattrs(spot, &baseline->arena, &entry->state);
	if (alike && is_as_copied(baseline, then))
		entry->blob = then->blob;
}

/* What cannot be looked at is taken to be as it was: all below the path and, with `itself`, the entry there. */
static void keep(struct baseline *baseline, const char *path, bool itself)
{
	if (!listing_find(&baseline->then, path))
		return;
	FOR_EACH (entry, baseline->then.entries)
		if (path_within(entry->path, path) && (itself || !str_eq(entry->path, path)))
			*LIST_PUSH(&baseline->arena, baseline->now.entries) = *entry;
}

static bool within_limits(const struct walk *walk, struct err *err)
{
	if (walk->bytes > walk->max_bytes)
		return retention_refuse(walk->baseline->store, walk->bytes, err);
	return walk->baseline->now.entries.n < BASELINE_MAX_ENTRIES ||
	       err_set(err, ERR_LIMIT, "it has more than %d files", BASELINE_MAX_ENTRIES);
}

static bool held_users_files(const struct listing *listing, const struct record *folder)
{
	const struct record *then = listing_find(listing, folder->path);

	return then && then->state.id == folder->state.id && !(then->flags & RECORD_SPARE) &&
	       (then->flags & RECORD_LOST ||
	        (then + 1 < listing->entries.at + listing->entries.n && path_within(then[1].path, then->path)));
}

/* Evidence that a command gave to a folder of the user's does not count. */
static int64_t classify(struct walk *walk, const struct record *entry)
{
	struct rebuildable *all = walk->rebuildable;
	struct folder *folder = entry->state.kind == FS_FOLDER ? rebuildable_folder(all, entry->path) : NULL;

	if (folder && folder->worth == WORTH_SPARE && walk->baseline->after_command &&
	    held_users_files(&walk->baseline->then, entry)) {
		rebuildable_pin(all, folder, entry->path, IGNORED);
		folder->worth = WORTH_PRECIOUS;
	}
	return (folder ? folder->worth >= WORTH_SPARE : rebuildable_above(all, entry->path)) ? RECORD_SPARE : 0;
}

static bool visit(struct walk *walk, struct spot spot, int depth, struct err *err)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	struct baseline *baseline = walk->baseline;
	struct record entry = {.kind = RECORD_AFTER, .path = spot.path};
	struct strs names = {0};

	if (!fs_stat(spot, &baseline->arena, &entry.state)) {
		keep(baseline, spot.path, true);
		return true;
	}
	if (entry.state.kind == FS_NONE || str_eq(spot.path, walk->state))
		return true;
	entry.flags = classify(walk, &entry) | (entry.state.changed > walk->fresh_after ? RECORD_FRESH : 0);
	if (entry.state.kind == FS_FOLDER &&
	    !(fs_open_folder(spot, &folder, err) && fs_list(folder, &baseline->arena, &names, err)))
		entry.flags |= RECORD_LOST;
	compare(baseline, spot, &entry);
	*LIST_PUSH(&baseline->arena, baseline->now.entries) = entry;
	if (entry.state.kind == FS_FILE && !(entry.flags & RECORD_SPARE))
		walk->bytes += entry.state.space;
	if (entry.state.kind != FS_FOLDER)
		return within_limits(walk, err);
	if (depth == FS_MAX_DEPTH)
		return err_set(err, ERR_LIMIT, "it has folders more than %d deep", FS_MAX_DEPTH);
	if (entry.flags & RECORD_LOST) {
		keep(baseline, spot.path, false);
		return true;
	}
	FOR_EACH (name, names)
		if (!visit(walk, (struct spot){folder, *name, path_join(spot.path, *name, &baseline->arena)}, depth + 1,
		           err))
			return false;
	return true;
}

/* It starts and ends with an empty frame, unless it is of format 1. */
static bool read_manifest(struct baseline *baseline, struct err *err)
{
	OWNED(buf) struct buf manifest = {0}, edge = {0};

	if (!file_read(path_join(baseline->folder, "manifest", &baseline->arena), MANIFEST_MAX_BYTES, &manifest, err) &&
	    err->code != ERR_NOT_FOUND)
		return false;

	struct frames frames = records_parse(buf_bytes(&manifest), 0, &baseline->arena, &baseline->then.entries);

	frame_end(&edge, frame_begin(&edge));
	baseline->stale = baseline->damaged = frames.gaps || frames.end < (int64_t)manifest.n || manifest.n <= edge.n ||
	                                      (memcmp(manifest.at, edge.at, edge.n) == 0 &&
	                                       memcmp(manifest.at + manifest.n - edge.n, edge.at, edge.n) != 0);
	return true;
}

bool baseline_walk(struct baseline *baseline, struct store *store, const struct step_spec *spec, const char *root,
                   int64_t max_bytes, struct err *err)
{
	OWNED(rebuildable) struct rebuildable rebuildable = {spec};
	struct arena *arena = &baseline->arena;
	struct walk walk = {baseline, &rebuildable, path_parent(spec->journals, arena),
	                    0,        max_bytes,    (clock_unix_ms() - FS_TICK_MS) * 1000000};
	struct spot spot;

	baseline->store = store;
	baseline->folder = store_folder(store_path(store, "baseline", arena), root, arena);
	if (!read_manifest(baseline, err))
		return false;
	index_listing(&baseline->then);
	if (fs_reach(&baseline->live, root, &spot, err) ? !visit(&walk, spot, 0, err) : err->code != ERR_NOT_FOUND)
		return false;
	index_listing(&baseline->now);
	baseline->stale |= baseline->now.entries.n != baseline->then.entries.n;
	return true;
}

static bool lacks_copy(const struct record *entry, int64_t spare)
{
	return entry->state.kind == FS_FILE && !entry->blob && (entry->flags & RECORD_SPARE) == spare;
}

static int64_t bytes_lacking(const struct baseline *baseline, int64_t spare)
{
	int64_t bytes = 0;

	FOR_EACH (entry, baseline->now.entries)
		bytes += lacks_copy(entry, spare) ? entry->state.space : 0;
	return bytes;
}

/* A file that cannot be read stays without a copy, and its loss is noted if it comes to that. */
static bool copy_in(struct baseline *baseline, struct record *entry, int64_t blob, struct err *err)
{
	OWNED(handle) os_handle from = NO_HANDLE;
	OWNED(handle) os_handle to = NO_HANDLE;
	struct spot copy;

	if (!fs_read_path(&baseline->live, entry->path, &from))
		return true;
	if (!fs_reach(&baseline->copies, copy_path(baseline, blob), &copy, err))
		return false;

	/* A crash may have left this name, and a step may share that file. */
	fs_remove(copy, false, IGNORED);
	if (!fs_open(copy, FS_CREATE, &to, err) || !(fs_clone(from, to) || fs_copy(from, to, err))) {
		fs_remove(copy, false, IGNORED);
		return false;
	}
	entry->blob = blob;
	baseline->stale = true;
	return true;
}

static bool copy_all(struct baseline *baseline, int64_t spare, int64_t *last_blob, struct err *err)
{
	FOR_EACH (entry, baseline->now.entries)
		if (lacks_copy(entry, spare) && !copy_in(baseline, entry, ++*last_blob, err))
			return false;
	return true;
}

static int64_t bytes_copied(const struct listing *listing)
{
	int64_t bytes = 0;

	FOR_EACH (entry, listing->entries)
		bytes += entry->blob ? entry->state.space : 0;
	return bytes;
}

bool baseline_fill(struct baseline *baseline, struct err *err)
{
	struct store *store = baseline->store;
	int64_t needed = bytes_lacking(baseline, 0), spare = bytes_lacking(baseline, RECORD_SPARE), last_blob = 0;
	int64_t growth = needed + bytes_copied(&baseline->now) - bytes_copied(&baseline->then);

	FOR_EACH (entry, baseline->then.entries)
		last_blob = entry->blob > last_blob ? entry->blob : last_blob;
	growth = growth > 0 ? growth : 0;
	if (!retention_fits(store, growth, needed))
		retention_make_room(store, growth, needed);
	if (!retention_fits(store, growth, needed))
		return retention_refuse(store, needed, err);
	if (!folder_make(baseline->folder, err) || !copy_all(baseline, 0, &last_blob, err))
		return false;

	/* Rebuildable folders may fill only the first half of the journal. */
	if (retention_fits(store, growth + spare + store->limits.max_bytes / 2, spare))
		copy_all(baseline, RECORD_SPARE, &last_blob, IGNORED);
	return true;
}

bool baseline_save(struct baseline *baseline, struct err *err)
{
	OWNED(buf) struct buf manifest = {0};

	if (!baseline->stale)
		return true;
	frame_end(&manifest, frame_begin(&manifest));
	FOR_EACH (entry, baseline->now.entries)
		record_pack(entry, &manifest);
	frame_end(&manifest, frame_begin(&manifest));
	if (!folder_make(baseline->folder, err) ||
	    !file_replace_unsynced(path_join(baseline->folder, "manifest", &baseline->arena), buf_bytes(&manifest),
	                           err))
		return false;
	baseline->store->head.baseline_bytes += bytes_copied(&baseline->now) - bytes_copied(&baseline->then);
	FOR_EACH (entry, baseline->then.entries) {
		const struct record *now = listing_find(&baseline->now, entry->path);

		if (entry->blob && (!now || now->blob != entry->blob))
			file_remove(copy_path(baseline, entry->blob), IGNORED);
	}
	return true;
}
