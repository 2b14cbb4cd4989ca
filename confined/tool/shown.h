/* A file's lines as a model is shown them. */
#pragma once

#include "common/os/lines.h"

/* Lines that own their file, with no byte order mark, UTF-16 as UTF-8, and a notebook as its cells:
 * `OWNED(source) struct lines source = {NO_HANDLE}`. */
bool source_open(struct lines *source, const char *path, size_t max_line, struct err *err);
void source_release(struct lines *source);
bool source_is_notebook(const struct lines *source);

/* The same for `contents` that are at hand, with LF for CRLF, and keys not yet masked. Nothing if they are no text. */
void shown_text(const char *path, struct bytes contents, struct buf *out);

/* Appends that text with its keys masked, as UTF-8. Each line stays a line. */
void shown_masked(struct bytes text, struct buf *out);

/* Takes a line off the front, with its LF if it has one. False at the end. */
bool shown_next_line(struct bytes *rest, struct bytes *line);

/* Without its LF or CRLF. */
struct bytes shown_chomp(struct bytes line);

/* Where to cut for at most `max` bytes, and where to start at about `offset`. Both keep a word
 * whole if they can, since hands can mask a secret only if it sees all of it. */
size_t shown_cut(struct bytes text, size_t max);
size_t shown_start(struct bytes text, size_t offset);
