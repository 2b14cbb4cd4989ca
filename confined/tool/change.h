/* What write and edit share. A file is changed in place, which keeps its mode, owner, attributes and hard links, and
 * needs no right to its folder. */
#pragma once

#include "confined/tool/tools.h"

#define CHANGED_MAX (64 * MIB)

bool change_load(struct work *work, struct buf *contents, struct err *err);
bool change_overwrite(const char *path, struct bytes before, struct bytes after, struct err *err);

/* Sets work->diff, between the two as `read` would show them. There is none for what is no text. */
void change_describe(struct work *work, struct bytes before, struct bytes after);
