/* One output stream of a command, held in bounded memory until someone takes it. Pure. */
#pragma once

#include "common/plain.h"
#include "proto/messages.h"
#include "rules/key_block.h"
#include "rules/mask.h"

/* Set the first four. */
struct spool {
	struct matcher *mask; /* NULL: the bytes pass as they are */
	size_t shown;         /* past this, only the head and the tail are held; 0 holds all */
	int64_t kept;         /* how much goes to `spill` then */
	bool cleaned;         /* it is made plain text, and only then masked, since that may join a secret's parts */

	struct plain plain;
	struct buf unsure; /* the end of an unfinished line, which may be the start of a secret */
	struct key_filter keys;
	struct buf head, tail;
	struct buf spill; /* for the owner to take away */
	int64_t size, spilt;
};

void spool_release(struct spool *spool);

/* What can be added now, which lives in `masked`, or in `bytes`. With `last`, nothing is held back. */
struct bytes spool_mask(struct spool *spool, struct bytes bytes, bool last, struct buf *masked);

/* Appends what may be shown for now of the unfinished line, which is held back since it may be written anew. */
void spool_peek(const struct spool *spool, struct buf *out);
void spool_add(struct spool *spool, struct bytes bytes);

/* Whether `text` is among what is held back, in whole or in part. */
bool spool_withholds(const struct spool *spool, struct bytes text);

/* How much of `tail` ends with the last `text` in it that ends past the stream's byte `skip`; 0 if there is none. */
size_t spool_through_last(const struct spool *spool, struct bytes text, int64_t skip);

/* All since the last take, as valid text: whole, or its head and tail. */
struct excerpt spool_take(struct spool *spool, struct arena *arena);

/* For one that holds all: the first `n` bytes, as they are. */
struct excerpt spool_take_raw(struct spool *spool, size_t n, struct arena *arena);
