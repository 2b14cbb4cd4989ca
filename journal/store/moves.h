/* Turns a path that was stored at some time into the path of the same thing now. Pure. */
#pragma once

#include "proto/messages.h"

struct place_refs {
	struct known_place **at;
	size_t n;
};

/* One of a place's former paths. */
struct leg {
	const struct known_place *place;
	const struct stay *stay;
	bool pinned; /* the steps in hand moved the place from there, so their paths are right as they stand */
};

struct moves {
	struct arena arena;
	struct leg *at; /* a place's are together, the earliest first */
	size_t n;
};

void moves_add(struct moves *moves, const struct known_place *place); /* borrows it */
void moves_release(struct moves *moves);

/* May return `path` itself. */
const char *moves_map(const struct moves *moves, const char *path, int64_t time, struct arena *arena);

/* Whether anything at, above or below the path has moved since that time. */
bool moves_affect(const struct moves *moves, const char *path, int64_t time);

/* A step moved or removed this folder at that time. */
void moves_pin(struct moves *moves, const char *folder, int64_t time);
void moves_unpin(struct moves *moves);

/* A place's name is that, with a suffix if another had it before. */
const char *place_first_path(const char *name, struct arena *arena);

const char *path_moved(const char *path, const char *from, const char *to, struct arena *arena);
bool paths_meet(const char *a, const char *b); /* one is the other, or lies in it */
bool paths_meet_any(const char *path, struct strs others);
