#include "hands/audit/reserve.h"

#include <sodium.h>

#include "common/os/file.h"

#define PIECE (32 * KIB)
#define CRUMB (4 * KIB) /* of the floor, since the stores take whatever the log does not */

static int64_t shrink(const char *path, int64_t by, int64_t kept)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	int64_t size = file_info(path).size, left = size - by > kept ? size - by : kept;
	struct err err;

	return size > kept && file_open(path, FILE_UPDATE, &file, &err) && file_truncate(file, left, &err) ? left : -1;
}

/* With noise, since a file system that compresses would set nothing aside for zeros. */
static void grow(const char *path, int64_t target)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(mem) char *noise = xalloc(PIECE);
	uint8_t seed[randombytes_SEEDBYTES] = {0};

	if (!file_open(path, FILE_APPEND, &file, IGNORED))
		return;
	for (int64_t size = file_info(path).size; size < target; size += PIECE) {
		memcpy(seed, &size, sizeof(size));
		randombytes_buf_deterministic(noise, PIECE, seed);
		if (!handle_write(file, (struct bytes){noise, PIECE}, IGNORED))
			return;
	}
}

int64_t reserve_fill(const char *path, bool yield)
{
	int64_t held = file_info(path).size;

	grow(path, RESERVE_BYTES + RESERVE_HEADROOM);
	shrink(path, RESERVE_HEADROOM, yield || held < RESERVE_FLOOR ? RESERVE_FLOOR : held);
	return file_info(path).size;
}

int64_t reserve_spend(const char *path, int64_t kept)
{
	return shrink(path, file_info(path).size > RESERVE_FLOOR ? PIECE : CRUMB, kept);
}
