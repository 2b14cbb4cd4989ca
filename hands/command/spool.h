/* One output stream of a command, held in bounded memory until someone takes it. */
#pragma once

#include "common/buf.h"
#include "common/os/os.h"
#include "hands/audit/mask.h"
#include "proto/messages.h"

#define SPOOL_WHOLE_MAX (8 * MIB)

struct spool {
	const struct mask *mask; /* NULL: the bytes pass as they are */
	size_t shown;            /* past this, only the head and the tail are held; 0 holds all */
	int64_t kept;            /* how much goes to the file */
	const char *stem;        /* the start of that file's path; NULL for none */

	struct buf unsure; /* the end of an unfinished line, which may be the start of a secret */
	struct buf head, tail;
	int64_t size, parts;
	os_handle file;
	int64_t filed;
};

void spool_init(struct spool *spool, const struct mask *mask, size_t shown, int64_t kept, const char *stem);
void spool_release(struct spool *spool);

/* Returns what the bytes became, which lives in `scratch`, or in `bytes`. `last` ends the stream. */
struct bytes spool_add(struct spool *spool, struct bytes bytes, bool last, struct buf *scratch);

/* Whether `text` is among what the mask holds back, in whole or in part. */
bool spool_withholds(const struct spool *spool, struct bytes text);

/* The most recent bytes: all, unless there were more than `shown`. */
struct bytes spool_recent(const struct spool *spool);

/* All since the last take, as valid text: whole, or its head and tail and where the rest is. */
struct excerpt spool_take(struct spool *spool, struct arena *arena);

/* For one that holds all: the first `n` bytes, as they are. */
struct excerpt spool_take_raw(struct spool *spool, size_t n, struct arena *arena);
void spool_drop(struct spool *spool, size_t n);
