/* What a folder held when a step moved it, so that a patch can name each file whatever has happened since. */
#pragma once

#include "journal/fs/fs.h"

/* False if it cannot be listed, or holds too much to be worth the walk. */
bool carried_pack(struct spot folder, struct buf *out);

/* Takes the next file or link from a listing. `path` is relative to the folder, and `target` is NULL for a file. */
bool carried_next(struct bytes *rest, const char **path, const char **target);
