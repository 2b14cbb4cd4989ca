/* The file is a run of frames, and a place's last one counts. */
#include "hands/store/register.h"

#include <inttypes.h>

#include "common/digest.h"
#include "common/os/file.h"
#include "common/os/log.h"
#include "common/store/notices.h"
#include "hands/sandbox/helper.h"
#include "hands/store/store.h"
#include "proto/stored.h"
#include "rules/lists.h"

#define FILE_MAX_BYTES GIB

/* What a link now stands in front of has moved. */
static struct file_info state_of(const char *path)
{
	OWNED(arena) struct arena arena = {0};
	struct file_info info = file_info(path);
	const char *way = info.kind == FILE_LINK ? path_parent(path, &arena) : path;

	return info.kind && str_eq(path_resolve(NULL, way, &arena, IGNORED), way) ? info : (struct file_info){0};
}

struct file_info folder_state(const char *path)
{
	struct file_info state = state_of(path);

	return state.kind == FILE_FOLDER ? state : (struct file_info){FILE_MISSING};
}

bool place_is(const struct known_place *place, const char *path, struct file_info folder)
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

void register_save(struct places *places)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(buf) struct buf frames = {0};
	struct err err;

	if (!places->unsaved.n)
		return;
	FOR_EACH (place, places->unsaved)
		frame_add(&frames, MSG_OF(known_place, *place));
	if (file_open(places->file, FILE_APPEND, &file, &err) && handle_write(file, buf_bytes(&frames), &err))
		places->unsaved.n = 0;
	else
		log_line("hands", "cannot note where a workspace is: %s", err.text);
}

struct known_place *register_named(const struct places *places, const char *name)
{
	FOR_EACH (place, places->all)
		if (str_eq((*place)->name, name))
			return *place;
	return NULL;
}

static struct known_place *named(struct places *places, const char *name)
{
	struct known_place *place = register_named(places, name);

	if (!place) {
		place = *LIST_PUSH(&places->arena, places->all) = arena_alloc(&places->arena, sizeof(*place));
		place->name = arena_text(&places->arena, name);
	}
	return place;
}

static struct known_place *enter(struct places *places, const char *name, const char *path, struct file_info folder)
{
	struct known_place *place = named(places, name);

	*place = (struct known_place){place->name, arena_text(&places->arena, path), folder.id, folder.born};
	register_changed(places, place);
	return place;
}

/* No resolved path has two slashes in a row after its start. */
struct known_place *register_add(struct places *places, const char *path, struct file_info folder)
{
	const char *name = path;

	for (int64_t n = 2; register_named(places, name); n++)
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

static void import(struct places *places, struct known_place found)
{
	struct known_place *place = register_named(places, found.name);

	if (!place) {
		const char *path = place_first_path(found.name, &places->arena);

		place = enter(places, found.name, path, folder_state(path));
		place->mark = arena_text(&places->arena, found.mark);
		place->id = found.mark ? found.id : place->id;
	}
	register_use(places, place);
}

/* Has waldo-journal read those folders of journals/, which is needed once, after the register was lost. It has a loop
 * of its own, so that nothing else of hands runs meanwhile. */
static struct known_place_list identify_journals(struct hands *hands, struct strs journals, struct arena *arena)
{
	struct strs argv = STRS(paths_program(&hands->paths, "waldo-journal", arena), hands->journals);
	struct loop *loop = loop_new();
	struct helper worker = {0};
	struct identified found;
	struct err err;

	if (helper_start(&worker, hands->sandbox, loop, argv, NULL, NULL, &err))
		conn_notify(worker.conn, MSG(journal_limits, .home = hands->paths.home));
	if (!worker.conn || !CONN_CALL(worker.conn, MSG(identify, journals), identified, &found, arena, &err)) {
		log_line("hands", "cannot tell whose some journals are: %s", err.text);
		found.places = (struct known_place_list){0};
	}
	helper_release(&worker);
	loop_free(loop);
	return found.places;
}

static void import_journals(struct hands *hands)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = folder_names(hands->journals, &arena), known = {0}, unknown = {0};

	FOR_EACH (place, hands->places->all)
		if ((*place)->number)
			strs_add(&arena, &known, arena_text(&arena, digest_of(bytes_of((*place)->name)).hex));
	FOR_EACH (name, names)
		if (strlen(*name) == sizeof(struct digest) - 1 && !strs_has(known, *name))
			strs_add(&arena, &unknown, *name);

	struct known_place_list found =
	        unknown.n ? identify_journals(hands, unknown, &arena) : (struct known_place_list){0};

	FOR_EACH (place, found)
		if (path_is_absolute(place->name) && strs_has(unknown, digest_of(bytes_of(place->name)).hex))
			import(hands->places, *place);
}

/* What could be read of it is written anew, and the rest is sought as if there were no file. */
static void set_aside(struct places *places)
{
	const char *aside = damaged_path(places->file, &places->arena);

	if (!file_rename(places->file, aside, IGNORED))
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

	import_journals(hands);

	struct strs names = existed ? (struct strs){0} : store_workspaces(hands, &arena);

	FOR_EACH (name, names)
		import(places, (struct known_place){*name});
	for (size_t imported = places->all.n; loaded < imported; loaded++)
		register_above(places, places->all.at[loaded]->path);
	register_save(places);
	return places;
}
