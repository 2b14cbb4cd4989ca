#include "hands/tools/stamp.h"

#include <sodium.h>

#include "common/digest.h"
#include "common/os/file.h"

#define STAMP_VERSION 1

/* Up to here a file is known by its contents, so that `touch` is no change and a quick rewrite is
 * one. Past it, by its size and time. */
#define HASHED_MAX (8 * MIB)

struct stored_stamp {
	int64_t version, size, modified_ms;
	uint8_t hash[crypto_generichash_BYTES];
};

bool stamp_hold(struct stamp *stamp, struct work *work, struct err *err)
{
	const char *folder = work->request->stamps;

	if (str_empty(folder))
		return true;

	const char *path = arena_format(work->arena, "%s/%s", folder, digest_of(bytes_of(work->path)).hex);

	return file_lock(path, true, &stamp->file, err) ||
	       (folder_make(folder, err) && file_lock(path, true, &stamp->file, err)) ||
	       err_context(err, "cannot keep track of what this session has read");
}

void stamp_release(struct stamp *stamp)
{
	handle_release(&stamp->file);
}

static struct stored_stamp stamp_of(const char *path, const struct buf *contents)
{
	OWNED(buf) struct buf read = {0};
	struct file_info info = file_info(path);
	struct stored_stamp stamp = {STAMP_VERSION};
	struct err err;

	if (info.size > HASHED_MAX || (!contents && !file_read(path, HASHED_MAX, &read, &err)))
		return (struct stored_stamp){STAMP_VERSION, info.size, info.modified_ms};
	if (!contents)
		contents = &read;
	crypto_generichash(stamp.hash, sizeof(stamp.hash), (const uint8_t *)buf_text(contents), contents->n, NULL, 0);
	return stamp;
}

void stamp_renew(struct stamp *stamp, struct work *work, const struct buf *contents)
{
	struct err full;

	if (stamp->file == NO_HANDLE)
		return;

	struct stored_stamp now = stamp_of(work->path, contents);

	if (file_seek(stamp->file, 0, &full))
		handle_write(stamp->file, (struct bytes){(char *)&now, sizeof(now)}, &full);
}

bool stamp_check(struct stamp *stamp, struct work *work, const struct buf *contents, struct err *err)
{
	struct stored_stamp then;
	int64_t n = stamp->file == NO_HANDLE ? 0 : handle_read(stamp->file, &then, sizeof(then), err);

	if (n <= 0)
		return n == 0;

	struct stored_stamp now = stamp_of(work->path, contents);

	return (n == sizeof(then) && memcmp(&then, &now, sizeof(now)) == 0) ||
	       err_set(err, ERR_CONFLICT,
	               "%s has changed since you read it, so nothing was written; read it again first",
	               work_shown(work, work->path));
}
