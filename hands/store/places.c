#include "hands/store/places.h"

#include "common/digest.h"
#include "common/text.h"
#include "hands/store/register.h"
#include "hands/store/store.h"
#include "rules/lists.h"

#define SEARCH_MAX_ENTRIES 10000

static void follow_above(struct hands *hands, const char *path);

static bool is_where_it_was(const struct known_place *place)
{
	struct file_info folder = folder_state(place->path);

	return place_is(place, place->path, folder) || (folder.kind && !folder.id && !place->id);
}

static void set_folder(struct places *places, struct known_place *place, struct file_info folder)
{
	place->id = folder.id;
	place->born = folder.born;
	place->mark = NULL;
	place->sought = false;
	register_changed(places, place);
}

static void set_path(struct places *places, struct known_place *place, const char *path)
{
	*LIST_PUSH(&places->arena, place->stays) = (struct stay){place->path, places->now};
	place->path = path;
	register_changed(places, place);
}

/* A place whose path another has taken, and which has not been found, gets one that leads nowhere. */
static void vacate(struct places *places, const char *path)
{
	const char *nowhere = arena_format(&places->arena, "%s (replaced)", path);

	if (register_at(places, nowhere))
		vacate(places, nowhere);
	FOR_EACH (place, places->all)
		if (path_within((*place)->path, path) && !is_where_it_was(*place))
			set_path(places, *place, path_moved((*place)->path, path, nowhere, &places->arena));
}

static void tell_of_move(struct hands *hands, const struct known_place *place)
{
	OWNED(buf) struct buf text = {0};

	buf_puts(&text, "The workspace has moved to ");
	text_quote(&text, place->path);
	buf_puts(&text, ". Earlier messages name its files by the path that it had then.");
	store_note_workspace(hands, place->name, buf_text(&text));
}

/* Two places that turn out to be one folder stay together, and the one that is a workspace there stands for both. */
static void arrive(struct hands *hands, struct known_place *place, const char *path)
{
	struct known_place *there = place->absorbed ? NULL : register_at(hands->places, path);

	if (there && !is_where_it_was(there)) {
		vacate(hands->places, path);
	} else if (there) {
		(there->number ? place : there)->absorbed = true;
		register_changed(hands->places, there);
	}
	place->path = path;
	if (place->number)
		tell_of_move(hands, place);
}

/* What lay in it goes along, unless that is still where it was. */
static void move(struct hands *hands, const struct known_place *mover, const char *to)
{
	OWNED(arena) struct arena arena = {0};
	struct places *places = hands->places;
	const char *from = mover->path;
	struct place_refs going = {0};
	struct strs destinations = {0};

	FOR_EACH (place, places->all)
		if (path_within((*place)->path, from) && !is_where_it_was(*place))
			*LIST_PUSH(&arena, going) = *place;
	FOR_EACH (place, going) {
		strs_add(&arena, &destinations, path_moved((*place)->path, from, to, &places->arena));
		set_path(places, *place, "");
	}
	for (size_t i = 0; i < going.n; i++)
		arrive(hands, going.at[i], destinations.at[i]);
}

struct search {
	struct arena arena;
	const struct known_place *place;
	struct strs folders; /* to be listed, nearest first */
	size_t listed, looked_at;
};

static void search_release(struct search *search)
{
	arena_release(&search->arena);
}

/* Hidden folders are not entered, so one in the trash counts as gone. */
static const char *search_in(struct search *search, const char *folder, const char *searched)
{
	struct strs names = folder_names(folder, &search->arena);

	FOR_EACH (name, names) {
		const char *path = path_join(folder, *name, &search->arena);

		if (++search->looked_at > SEARCH_MAX_ENTRIES)
			break;
		if (file_info(path).kind != FILE_FOLDER)
			continue;
		if (place_is(search->place, path, folder_state(path)))
			return path;
		if (**name != '.' && !str_eq(path, searched))
			strs_add(&search->arena, &search->folders, path);
	}
	return NULL;
}

/* No system finds a folder by its identity for an ordinary user. So this spreads from the old path, up and down, but
 * not above home or into the root folder. */
static const char *search_for(struct search *search, const char *home)
{
	const char *top = search->place->path, *found = NULL;

	strs_add(&search->arena, &search->folders, top);
	while (!found && search->looked_at < SEARCH_MAX_ENTRIES && (top || search->listed < search->folders.n)) {
		const char *above = top && !str_eq(top, home) ? path_parent(top, &search->arena) : NULL;
		size_t level = search->folders.n;

		above = above && *path_name(above) ? above : NULL;
		found = above ? search_in(search, above, top) : NULL;
		while (!found && search->listed < level && search->looked_at < SEARCH_MAX_ENTRIES)
			found = search_in(search, search->folders.at[search->listed++], NULL);
		top = above;
	}
	return found;
}

/* Once for each time that a workspace goes missing. */
static bool seek(struct hands *hands, struct known_place *place)
{
	OWNED(search) struct search search = {.place = place};

	if (!place->number || !place->id || place->sought)
		return false;
	place->sought = true;
	register_changed(hands->places, place);

	const char *found = search_for(&search, hands->paths.home);

	if (!found)
		return false;
	move(hands, place, found);
	follow_above(hands, found);
	register_above(hands->places, found);
	return true;
}

/* A folder that took a place's path was taken for its restored copy, and now the original turns up. */
static void give_back(struct hands *hands, struct known_place *place, const char *path, struct file_info folder)
{
	struct places *places = hands->places;
	struct known_place *heir =
	        register_add(places, place->path, (struct file_info){.id = place->id, .born = place->born});
	struct stay_list stays = place->stays;

	place->stays = (struct stay_list){0};
	FOR_EACH (stay, stays)
		if (stay->until > place->replaced)
			*LIST_PUSH(&places->arena, heir->stays) = *stay;
		else
			*LIST_PUSH(&places->arena, place->stays) = *stay;
	*LIST_PUSH(&places->arena, place->stays) =
	        (struct stay){heir->stays.n ? heir->stays.at[0].path : place->path, place->replaced};
	place->path = arena_text(&places->arena, path);
	place->former_id = 0;
	set_folder(places, place, folder);
	if (!place->number)
		return;
	register_use(places, heir);
	store_hand_over(hands, place->name, heir->name, place->replaced);
	tell_of_move(hands, place);
}

/* A bind mount or a snapshot has the identity of a folder that is still where it was, and is another. */
static bool receive(struct hands *hands, const char *path, struct file_info folder)
{
	struct places *places = hands->places;

	FOR_EACH (each, places->all) {
		struct known_place *place = *each;

		if (place->absorbed || !folder.id)
			continue;
		if (place_is(place, path, folder) && !is_where_it_was(place)) {
			move(hands, place, path);
			set_folder(places, place, folder);
			return true;
		}
		if (place->former_id == folder.id && !str_eq(place->path, path)) {
			vacate(places, path);
			give_back(hands, place, path, folder);
			return true;
		}
	}
	return false;
}

static void inherit(struct places *places, struct known_place *place, struct file_info folder)
{
	place->former_id = str_empty(place->mark) && place->id ? place->id : place->former_id;
	place->former_id = place->former_id == folder.id ? 0 : place->former_id;
	place->replaced = places->now;
	set_folder(places, place, folder);
}

static void settle(struct hands *hands, const char *path, struct known_place *here)
{
	struct places *places = hands->places;

	if (here && is_where_it_was(here)) {
		if (here->mark || here->sought)
			set_folder(places, here, folder_state(path));
		return;
	}

	struct file_info folder = folder_state(path);

	if (receive(hands, path, folder)) {
		register_above(places, path);
		if (here && !is_where_it_was(here))
			seek(hands, here);
	} else if (here && !seek(hands, here) && folder.kind) {
		inherit(places, here, folder);
	}
}

static void follow_above(struct hands *hands, const char *path)
{
	OWNED(arena) struct arena arena = {0};
	const char *above = path_parent(path, &arena);

	if (!above)
		return;
	follow_above(hands, above);
	settle(hands, path, register_at(hands->places, path));
}

void places_follow(struct hands *hands, const char *path)
{
	struct places *places = register_of(hands);

	places->now = clock_unix_ms();
	follow_above(hands, path);
	for (size_t i = 0; i < places->all.n; i++) {
		struct known_place *place = places->all.at[i];

		if (!place->absorbed && path_within(place->path, path) && !str_eq(place->path, path))
			settle(hands, place->path, place);
	}
	register_save(places);
}

static struct known_place *claim(struct places *places, const char *path)
{
	struct known_place *place = register_at(places, path) ?: register_add(places, path, folder_state(path));

	register_use(places, place);
	register_above(places, path);
	return place;
}

const char *places_claim(struct hands *hands, const char *path)
{
	places_follow(hands, path);
	if (!register_at(hands->places, path) && file_info(path).kind != FILE_FOLDER)
		return "";

	const struct known_place *place = claim(hands->places, path);

	register_save(hands->places);
	return place->name;
}

const char *places_name(struct hands *hands, const char *path)
{
	places_follow(hands, path);

	const struct known_place *place = register_at(hands->places, path);

	return place ? place->name : "";
}

const char *places_path(struct hands *hands, const char *name)
{
	const struct known_place *place = register_named(register_of(hands), name);

	return place ? place->path : name;
}

/* A journal gets its head with the first change, and keeps it through a purge. */
static bool has_journal(const struct hands *hands, const struct known_place *place, struct arena *arena)
{
	const char *head = arena_format(arena, "%s/%s/head", hands->journals, digest_of(bytes_of(place->name)).hex);

	return file_info(head).kind != FILE_MISSING;
}

struct strs places_worked_in(struct hands *hands, struct arena *arena)
{
	const struct places *places = register_of(hands);
	struct strs paths = store_workspaces(hands, arena);

	FOR_EACH (name, paths)
		*name = places_path(hands, *name);
	FOR_EACH (place, places->all)
		if ((*place)->number && !strs_has(paths, (*place)->path) && has_journal(hands, *place, arena))
			strs_add(arena, &paths, (*place)->path);
	return paths;
}

bool places_displaced(struct hands *hands, const char *name, const char *path)
{
	const struct known_place *place = register_named(register_of(hands), name);

	if (!place || (str_eq(place->path, path) && is_where_it_was(place)) || !folder_state(path).kind)
		return false;
	places_follow(hands, path);
	return !str_eq(place->path, path);
}

const char *places_map(struct hands *hands, const char *path, int64_t time, struct arena *arena)
{
	OWNED(moves) struct moves moves = {0};
	const struct places *places = register_of(hands);

	FOR_EACH (place, places->all)
		moves_add(&moves, *place);
	return path ? arena_text(arena, moves_map(&moves, path, time, arena)) : NULL;
}

bool places_adopt(struct hands *hands, const char *path, const char *from, struct err *err)
{
	places_follow(hands, from);
	places_follow(hands, path);

	struct places *places = hands->places;
	struct known_place *old = register_at(places, from);

	if (!folder_state(path).kind)
		return err_set(err, ERR_NOT_FOUND, "%s is not a folder", path);
	if (!old || !old->number)
		return err_set(err, ERR_NOT_FOUND, "no workspace was last seen at %s; `waldo history --all` lists them",
		               from);
	if (folder_state(from).kind)
		return err_set(err, ERR_CONFLICT, "%s is still there, and a copy does not take over from it", from);
	move(hands, old, path);
	set_folder(places, old, folder_state(path));
	FOR_EACH (place, places->all)
		if ((*place)->absorbed && path_within((*place)->path, path) && register_at(places, (*place)->path))
			store_hand_over(hands, (*place)->name, register_at(places, (*place)->path)->name, 0);
	places_follow(hands, path);
	return true;
}

void places_send(struct hands *hands, struct conn *worker)
{
	struct places *places = register_of(hands);

	FOR_EACH (place, places->all)
		if ((*place)->number || (*place)->stays.n)
			conn_notify(worker, MSG_OF(known_place, *place));
}

void places_free(struct places *places)
{
	if (!places)
		return;
	arena_release(&places->arena);
	free(places);
}
