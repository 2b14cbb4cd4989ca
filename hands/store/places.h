/* The folders that have been workspaces, and those above them, followed by identity wherever they move.
 *
 * Sessions, grants, journals and tool caches are stored under a place's name, which never changes. It is the first path
 * that the folder had, with a suffix if another had that before. All paths here are resolved. */
#pragma once

#include "hands/core/hands.h"

/* Catches up with what has moved at, above and below a folder. */
void places_follow(struct hands *hands, const char *path);

/* Each follows first. The name of the workspace that the folder is, or from now on is; or else "", which none has. */
const char *places_claim(struct hands *hands, const char *path);
const char *places_name(struct hands *hands, const char *path);

/* Where the workspace was last seen. */
const char *places_path(struct hands *hands, const char *name);

/* Where each workspace was last seen that has a stored session or grant, or in which a command has changed something.
 */
struct strs places_worked_in(struct hands *hands, struct arena *arena);

/* Whether the folder at `path` is no longer that workspace, which has moved. One look, if nothing has changed. */
bool places_displaced(struct hands *hands, const char *name, const char *path);

/* What a path from that time is called now. */
const char *places_map(struct hands *hands, const char *path, int64_t time, struct arena *arena);

/* The user says that the folder is the workspace which was at `from`. */
bool places_adopt(struct hands *hands, const char *path, const char *from, struct err *err);

void places_send(struct hands *hands, struct conn *worker);
void places_free(struct places *places);
