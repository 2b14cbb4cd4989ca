/* The checked frames in which files are written: a mark, a 32-bit length and a 32-bit checksum, both little-endian,
 * and the body. */
#pragma once

#include "proto/shape.h"

void frame_add(struct buf *out, struct message message);

/* Append a body between the two calls. */
size_t frame_begin(struct buf *out);
void frame_end(struct buf *out, size_t begun);

/* Takes the next frame's body from `rest`, skipping whatever a crash tore. */
bool frame_next(struct bytes *rest, struct bytes *body);

/* A walk through a file of frames that notes what lies between them. */
struct frames {
	struct bytes rest;
	int64_t end;      /* of the last whole frame */
	int64_t gaps;     /* stretches that were skipped before it */
	bool overwritten; /* one of those, or the tail, is not what a crash leaves of a write */
};

bool frames_next(struct frames *frames, struct bytes *body);

uint32_t frame_checksum(const char *at, size_t n);
