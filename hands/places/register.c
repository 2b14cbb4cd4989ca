/* The file is a run of frames, and a place's last one counts. */
#include "hands/places/register.h"

#include <inttypes.h>

#include "common/digest.h"
#include "common/os/file.h"
#include "common/os/log.h"
#include "common/store/notices.h"
#include "hands/session/store.h"
#include "journal/store/store.h"
#include "rules/lists.h"

#define FILE_MAX_BYTES GIB
#define LOGS_READ 50

static struct fs_state state_of(const char *path)
{
	OWNED(cursor) struct cursor cursor = {0};
	OWNED(arena) struct arena arena = {0};
	struct fs_state state;

	fs_look(&cursor, path, &arena, &state);
	return (struct fs_state){.kind = state.kind, .id = state.born ? state.id : 0, .born = state.born};
}

struct fs_state folder_state(const char *path)
{
	struct fs_state state = state_of(path);

	return state.kind == FS_FOLDER ? state : (struct fs_state){FS_NONE};
}

bool place_is(const struct known_place *place, const char *path, struct fs_state folder)
{
	OWNED(arena) struct arena arena = {0};

	if (!place->id || !folder.id)
		return false;
	if (!str_empty(place->mark))
		return state_of(path_join(path, place->mark, &arena)).id == place->id;
	return folder.id == place->id && (place->mark || folder.born == place->born);
}

void register_changed(struct places *places, struct known_place *place)
{
	if (!places->unsaved.n || places->unsaved.at[places->unsaved.n - 1] != place)
		*LIST_PUSH(&places->arena, places->unsaved) = place;
}

static void index_moves(struct places *places)
{
	moves_release(&places->moves);
	FOR_EACH (place, places->all)
		moves_add(&places->moves, *place);
}

void register_save(struct places *places)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(buf) struct buf frames = {0};
	struct err err;

	if (!places->unsaved.n)
		return;
	index_moves(places);
	FOR_EACH (place, places->unsaved) {
		size_t begun = frame_begin(&frames);

		message_pack(MSG_OF(known_place, *place), &frames);
		frame_end(&frames, begun);
	}
	if (file_open(places->file, FILE_APPEND, &file, &err) && handle_write(file, buf_bytes(&frames), &err))
		places->unsaved.n = 0;
	else
		log_line("hands", "cannot note where a workspace is: %s", err.text);
}

static struct known_place *named(struct places *places, const char *name)
{
	struct known_place *place = table_get(&places->by_name, 0, name);

	if (!place) {
		place = *LIST_PUSH(&places->arena, places->all) = arena_alloc(&places->arena, sizeof(*place));
		place->name = arena_text(&places->arena, name);
		table_set(&places->by_name, 0, place->name, place);
	}
	return place;
}

static struct known_place *enter(struct places *places, const char *name, const char *path, struct fs_state folder)
{
	struct known_place *place = named(places, name);

	*place = (struct known_place){place->name, arena_text(&places->arena, path), folder.id, folder.born};
	register_changed(places, place);
	return place;
}

/* No resolved path has two slashes in a row after its start. */
struct known_place *register_add(struct places *places, const char *path, struct fs_state folder)
{
	const char *name = path;

	for (int64_t n = 2; table_get(&places->by_name, 0, name); n++)
		name = arena_format(&places->arena, "%s//%" PRId64, path, n);
	return enter(places, name, path, folder);
}

void register_use(struct places *places, struct known_place *place)
{
	if (place->number)
		return;
	place->number = ++places->last_number;
	register_changed(places, place);
}

struct known_place *register_at(const struct places *places, const char *path)
{
	FOR_EACH (place, places->all)
		if (!(*place)->absorbed && str_eq((*place)->path, path))
			return *place;
	return NULL;
}

void register_above(struct places *places, const char *path)
{
	OWNED(arena) struct arena arena = {0};

	while ((path = path_parent(path, &arena)) && *path_name(path))
		if (!register_at(places, path) && folder_state(path).kind)
			register_add(places, path, folder_state(path));
}

static bool is_better_mark(const struct record *record, const struct record *best)
{
	if (!best->path)
		return true;
	if (record->state.kind != best->state.kind)
		return record->state.kind == FS_FOLDER;
	return strlen(record->path) < strlen(best->path);
}

/* Of what the latest steps left: the workspace itself, else a folder in it, else a file. */
static struct record find_mark(const char *journal, const char *path, struct arena *arena, int64_t *last_used)
{
	OWNED(store) struct store *store = store_open(journal, NULL, (struct journal_limits){0}, &(struct err){0});
	struct record best = {0};
	struct strs names = {0};
	enum step_part part;
	struct err ignored;
	int64_t step, last = 0;

	if (store)
		fs_list(store->steps, arena, &names, &ignored);
	FOR_EACH (name, names)
		if (step_of_name(*name, &step, &part) && step > last)
			last = step;
	for (step = last; step > 0 && step > last - LOGS_READ && !str_eq(best.path, path); step--) {
		OWNED(arena) struct arena scratch = {0};
		struct records records = {0};
		bool only_itself = best.path != NULL;

		*last_used = *last_used ?: file_info(step_path(store, step, PART_LOG, &scratch)).modified_ms;
		step_records(store, step, &scratch, &records, &ignored);
		FOR_EACH (record, records)
			if (record->kind == RECORD_AFTER && path_within(record->path, path) &&
			    (only_itself ? str_eq(record->path, path) : is_better_mark(record, &best)))
				best = (struct record){.path = arena_text(arena, record->path), .state = record->state};
	}
	return best;
}

/* A file may have been moved out alone, so it speaks only against a folder that is younger than the steps. */
static void import(struct places *places, const char *name, const char *journal)
{
	OWNED(arena) struct arena arena = {0};
	const char *suffix = strstr(name + 1, "//");
	const char *path = suffix ? arena_copy(&arena, name, (size_t)(suffix - name)) : name;
	struct known_place *place = table_get(&places->by_name, 0, name);

	if (!place) {
		struct fs_state folder = folder_state(path);
		int64_t last_used = 0;
		struct record mark = journal ? find_mark(journal, path, &arena, &last_used) : (struct record){0};

		place = enter(places, name, path, folder);
		if (mark.path && (str_eq(mark.path, path) || !folder.kind || folder.born / 1000000 > last_used)) {
			place->mark = arena_text(&places->arena, mark.path + strlen(path) + !str_eq(mark.path, path));
			place->id = mark.state.id;
		}
	}
	register_use(places, place);
}

static void import_journals(struct places *places, const char *journals)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(table) struct table known = {0};
	struct strs names = {0};
	struct err ignored;

	folder_list(journals, &arena, &names, &ignored);
	FOR_EACH (place, places->all)
		if ((*place)->number)
			table_set(&known, 0, arena_text(&arena, digest_of(bytes_of((*place)->name)).hex), *place);
	FOR_EACH (name, names) {
		const char *folder = path_join(journals, *name, &arena);
		OWNED(store)
		struct store *store = table_get(&known, 0, *name)
		                              ? NULL
		                              : store_open(folder, NULL, (struct journal_limits){0}, &ignored);

		if (store && path_is_absolute(store->workspace))
			import(places, store->workspace, folder);
	}
}

/* What could be read of it is written anew, and the rest is sought as if there were no file. */
static void set_aside(struct places *places)
{
	const char *aside = damaged_path(places->file, &places->arena);

	if (!file_rename(places->file, aside, &(struct err){0}))
		return;
	notices_leave(
	        path_parent(places->file, &places->arena),
	        "%s was damaged, and is kept as %s. If a workspace that was moved has lost its history, run `waldo adopt OLD-PATH` in it",
	        places->file, aside);
	FOR_EACH (place, places->all)
		register_changed(places, *place);
}

static bool load(struct places *places)
{
	OWNED(buf) struct buf file = {0};
	struct known_place read;
	struct err err;

	if (!file_read(places->file, FILE_MAX_BYTES, &file, &err))
		return false;

	struct frames frames = {buf_bytes(&file)};

	for (struct bytes body; frames_next(&frames, &body);) {
		if (!MSG_UNPACK(body, known_place, &read, &places->arena, &err))
			continue;
		*named(places, read.name) = read;
		places->last_number = read.number > places->last_number ? read.number : places->last_number;
	}
	if (frames.overwritten)
		set_aside(places);
	return !frames.overwritten;
}

struct places *register_of(struct hands *hands)
{
	if (hands->places)
		return hands->places;

	OWNED(arena) struct arena arena = {0};
	struct places *places = hands->places = xalloc(sizeof(*places));

	places->file = path_join(hands->paths.state, "places", &places->arena);

	bool existed = load(places);
	size_t loaded = places->all.n;

	import_journals(places, hands->journals);

	struct strs names = existed ? (struct strs){0} : store_workspaces(hands, &arena);

	FOR_EACH (name, names)
		import(places, *name, NULL);
	for (size_t imported = places->all.n; loaded < imported; loaded++)
		register_above(places, places->all.at[loaded]->path);
	index_moves(places);
	register_save(places);
	return places;
}
