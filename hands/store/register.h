/* The list of places, and the file that holds it. */
#pragma once

#include "common/os/file.h"
#include "hands/core/hands.h"
#include "journal/store/moves.h"

struct places {
	struct arena arena;
	const char *file;
	struct place_refs all, unsaved;
	int64_t last_number;
	int64_t now; /* all that one look finds has the same time */
};

/* Loads it on first use, and enters the workspaces of journals and sessions that it lacks. */
struct places *register_of(struct hands *hands);

/* What a full disk kept out is saved the next time. */
void register_save(struct places *places);
void register_changed(struct places *places, struct known_place *place);

struct known_place *register_add(struct places *places, const char *path, struct file_info folder);
void register_use(struct places *places, struct known_place *place); /* as a workspace */
void register_above(struct places *places, const char *path);
struct known_place *register_named(const struct places *places, const char *name);
struct known_place *register_at(const struct places *places, const char *path);

/* Its kind is FILE_MISSING unless it is a folder, and its ID 0 unless no other folder will ever have that. */
struct file_info folder_state(const char *path);

/* Whether the folder at `path`, which is in that state, is the place. */
bool place_is(const struct known_place *place, const char *path, struct file_info folder);
