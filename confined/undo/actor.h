/* The changes that an undo makes, each recorded first, as a warden would. Paths are reached without
 * following any link. */
#pragma once

#include "journal/capture/recorder.h"
#include "journal/fs/contents.h"

struct actor {
	struct recorder recorder;
	struct cursor at, to;
	struct arena arena;
};

void actor_release(struct actor *actor);

/* Unless the work is `forced`, what it removes may be dropped when there is no room to save it. */
void actor_prepare(struct actor *actor, bool precious, bool forced);

bool actor_remove(struct actor *actor, const char *path, struct err *err); /* with all that is in it */
bool actor_move(struct actor *actor, const char *from, const char *to, struct err *err);
bool actor_link(struct actor *actor, const char *from, const char *to, int64_t was, struct err *err);

/* Brings back an entry: a file by moving its blob or by copying its contents, any other kind from its state. */
bool actor_take(struct actor *actor, struct spot blob, const char *path, int64_t was, struct err *err);
bool actor_copy(struct actor *actor, const struct contents *contents, const char *path, int64_t was, struct err *err);
bool actor_make(struct actor *actor, const char *path, const struct fs_state *state, struct err *err);

/* In place. The space is made sure of first, so that a full disk leaves the file as it was. */
bool actor_rewrite(struct actor *actor, const struct contents *contents, const char *path, struct err *err);

/* Sets the mode, owner, time and extended attributes, each only if it differs. */
bool actor_restyle(struct actor *actor, const char *path, const struct fs_state *state, struct err *err);
bool actor_retime(struct actor *actor, const char *path, int64_t modified, struct err *err); /* a folder */

/* Gives a file a new time, and notes that it is still the version that earlier steps knew. */
bool actor_stamp(struct actor *actor, const char *path, int64_t modified, struct err *err);
