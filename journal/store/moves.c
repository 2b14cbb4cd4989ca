#include "journal/store/moves.h"

#include "common/os/paths.h"

void moves_add(struct moves *moves, const struct known_place *place)
{
	FOR_EACH (stay, place->stays)
		*LIST_PUSH(&moves->arena, *moves) = (struct leg){place, stay};
}

void moves_release(struct moves *moves)
{
	arena_release(&moves->arena);
	*moves = (struct moves){0};
}

const char *place_first_path(const char *name, struct arena *arena)
{
	const char *suffix = strstr(name + 1, "//");

	return suffix ? arena_copy(arena, name, (size_t)(suffix - name)) : name;
}

const char *path_moved(const char *path, const char *from, const char *to, struct arena *arena)
{
	return arena_format(arena, "%s%s", to, path + strlen(from));
}

bool paths_meet(const char *a, const char *b)
{
	return path_within(a, b) || path_within(b, a);
}

bool paths_meet_any(const char *path, struct strs others)
{
	FOR_EACH (other, others)
		if (paths_meet(path, *other))
			return true;
	return false;
}

/* Whoever had the path then is the first to have left it since. */
static bool comes_first(const struct stay *stay, const struct stay *other)
{
	return stay->until != other->until ? stay->until < other->until : strlen(stay->path) > strlen(other->path);
}

const char *moves_map(const struct moves *moves, const char *path, int64_t time, struct arena *arena)
{
	const struct leg *then = NULL;

	FOR_EACH (leg, *moves)
		if (leg->stay->until > time && path_within(path, leg->stay->path) &&
		    (!then || comes_first(leg->stay, then->stay)))
			then = leg;
	if (!then)
		return path;
	for (const struct leg *leg = then; leg < moves->at + moves->n && leg->place == then->place; leg++)
		if (leg->pinned)
			return path_moved(path, then->stay->path, leg->stay->path, arena);
	return path_moved(path, then->stay->path, then->place->path, arena);
}

bool moves_affect(const struct moves *moves, const char *path, int64_t time)
{
	FOR_EACH (leg, *moves)
		if (leg->stay->until > time && paths_meet(path, leg->stay->path))
			return true;
	return false;
}

void moves_pin(struct moves *moves, const char *folder, int64_t time)
{
	FOR_EACH (leg, *moves)
		leg->pinned |= leg->stay->until > time && path_within(leg->stay->path, folder) &&
		               (leg->stay == leg->place->stays.at || leg->stay[-1].until <= time);
}

void moves_unpin(struct moves *moves)
{
	FOR_EACH (leg, *moves)
		leg->pinned = false;
}
