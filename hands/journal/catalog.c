#include "hands/journal/catalog.h"

#include "common/os/file.h"
#include "hands/journal/table.h"

#define CATALOG_MAX_BYTES GIB

static void add_frame(struct buf *out, struct message message)
{
	size_t begun = frame_begin(out);

	message_pack(message, out);
	frame_end(out, begun);
}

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

	add_frame(&entry, MSG_OF(step_info, step));
	return file_open(store_path(store, "catalog", &arena), FILE_APPEND, &file, err) &&
	       handle_write(file, buf_bytes(&entry), err);
}

static int by_number(const void *a, const void *b)
{
	int64_t first = ((const struct step_info *)a)->step, second = ((const struct step_info *)b)->step;

	return (first > second) - (first < second);
}

struct step_info *catalog_find(const struct catalog *catalog, int64_t step)
{
	if (!catalog->steps.n)
		return NULL;
	return bsearch(&(struct step_info){.step = step}, catalog->steps.at, catalog->steps.n, sizeof(struct step_info),
	               by_number);
}

/* A step is undone while a whole undo of it stands, so the latest decide first. */
static void mark_undone(struct catalog *catalog)
{
	for (size_t i = catalog->steps.n; i--;) {
		const struct step_info *step = &catalog->steps.at[i];

		if (step->undone || step->interrupted || step->failed || !step->ended || step->only.n)
			continue;
		FOR_EACH (ref, step->reverts) {
			struct step_info *reverted = catalog_find(catalog, ref->step);

			if (reverted)
				reverted->undone = true;
		}
	}
}

/* For each step, a bit for each of its parts that exists. */
static bool list_parts(const struct store *store, struct table *parts, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};
	enum step_part part;
	int64_t step;

	if (!fs_list(store->steps, &arena, &names, err))
		return false;
	FOR_EACH (name, names)
		if (step_of_name(*name, &step, &part))
			table_set_number(parts, step, table_number(parts, step) | 1 << part);
	return true;
}

/* From the last entry back, so that one that was replaced is dropped. */
static void read_entries(struct bytes file, struct table *parts, struct arena *arena, struct catalog *catalog)
{
	OWNED(arena) struct arena scratch = {0};
	struct {
		struct bytes *at;
		size_t n;
	} bodies = {0};
	struct step_info step;
	struct err ignored;

	for (struct bytes body; frame_next(&file, &body);)
		*LIST_PUSH(&scratch, bodies) = body;
	catalog->entries = bodies.n;
	while (bodies.n--) {
		if (!MSG_UNPACK(bodies.at[bodies.n], step_info, &step, arena, &ignored))
			continue;

		int64_t present = table_number(parts, step.step);

		if (!(present & 1 << PART_LOG))
			continue;
		if (!(present & 1 << PART_SPARE)) {
			step.bytes -= step.spare_bytes;
			step.spare_bytes = 0;
		}
		step.undone = false;
		table_set_number(parts, step.step, 0);
		*LIST_PUSH(arena, catalog->steps) = step;
	}
}

bool catalog_load(const struct store *store, struct arena *arena, struct catalog *catalog, struct err *err)
{
	OWNED(buf) struct buf file = {0};
	OWNED(table) struct table parts = {0};

	*catalog = (struct catalog){0};
	if (!read_whole(store, "catalog", &file, err) || !list_parts(store, &parts, err))
		return false;
	read_entries(buf_bytes(&file), &parts, arena, catalog);
	if (catalog->steps.n)
		qsort(catalog->steps.at, catalog->steps.n, sizeof(struct step_info), by_number);
	mark_undone(catalog);
	return true;
}

bool catalog_compact(const struct store *store, const struct catalog *catalog, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf file = {0};

	FOR_EACH (step, catalog->steps)
		add_frame(&file, MSG_OF(step_info, step));
	return file_replace(store_path(store, "catalog", &arena), buf_bytes(&file), err);
}

bool step_changed_files(const struct step_info *step)
{
	return step->added || step->changed || step->removed;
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

bool snapshots_save(const struct store *store, struct snapshot_info_list snapshots, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf file = {0};
	const char *path = store_path(store, "snapshots", &arena);

	FOR_EACH (snapshot, snapshots)
		add_frame(&file, MSG_OF(snapshot_info, snapshot));
	return snapshots.n ? file_replace_unsynced(path, buf_bytes(&file), err) : file_remove(path, err);
}
