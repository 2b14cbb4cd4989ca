/* One version of a file, as pieces of the files that hold it. What lies between the pieces is a hole. */
#pragma once

#include "journal/fs/fs.h"

struct piece {
	int64_t at, size; /* in the version */
	const char *file;
	int64_t from;     /* in `file` */
	const char *data; /* in memory, with no `file` */
};

struct contents {
	struct piece *at; /* in order */
	size_t n;
	int64_t size;
	int64_t in_place;      /* so many of the first bytes were never saved, since they stay in the file itself */
	const char *whole;     /* a file that is this version and nothing else; or NULL */
	int64_t modified;      /* that file's time */
	struct cursor *cursor; /* borrowed, to reach the files */
};

/* False if it is no regular file. Borrows the path. */
bool contents_of_file(struct cursor *cursor, const char *path, struct arena *arena, struct contents *contents);
struct contents contents_of_bytes(struct bytes bytes, struct arena *arena);

/* Extends the last piece, if this one goes on where that ends. */
void contents_add(struct contents *contents, struct piece piece, struct arena *arena);

/* The first `size` bytes of `head`, and then `tail` from its offset `from` on, up to `end` in the result. */
struct contents contents_join(const struct contents *head, int64_t size, const struct contents *tail, int64_t from,
                              int64_t end, struct arena *arena);

/* The piece that holds the offset, or else the next one; NULL if there is none. */
const struct piece *contents_find(const struct contents *contents, int64_t offset);

/* Keeps the last file open. `{0}` is ready for use. */
struct reader {
	const char *path;
	os_handle file;
};

void reader_release(struct reader *reader);

/* False if a piece is missing or short. */
bool contents_read(struct reader *reader, const struct contents *contents, int64_t offset, char *into, size_t n);
bool contents_text(const struct contents *contents, int64_t from, struct arena *arena, struct bytes *text);

/* But for the bytes that `a` has in place. */
bool contents_equal(const struct contents *a, const struct contents *b);

/* Tells damage and edits, and stops no forger. Holes count as the zeros that they stand for. */
#define CHECKSUM_BLOCK (64 * KIB)

struct checksum {
	_Alignas(16) unsigned char state[256];
};

void checksum_begin(struct checksum *sum);
void checksum_add(struct checksum *sum, int64_t offset, struct bytes block);
int64_t checksum_end(struct checksum *sum); /* never 0 */

/* Of all from that offset on; 0 if it cannot be read. */
int64_t contents_checksum(const struct contents *contents, int64_t from);
