/* A file's lines as a model is shown them. */
#pragma once

#include "common/os/lines.h"

/* Lines that own their file, with no byte order mark, and UTF-16 as UTF-8:
 * `OWNED(source) struct lines source = {NO_HANDLE}`. */
bool source_open(struct lines *source, const char *path, size_t max_line, struct err *err);
void source_release(struct lines *source);

/* Without its LF or CRLF. */
struct bytes shown_chomp(struct bytes line);

/* Where to cut for at most `max` bytes, and where to start at about `offset`. Both keep a word
 * whole if they can, since hands can mask a secret only if it sees all of it. */
size_t shown_cut(struct bytes text, size_t max);
size_t shown_start(struct bytes text, size_t offset);
