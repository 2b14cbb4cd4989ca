#include "confined/tool/stamp.h"

#include <inttypes.h>

#include "common/digest.h"
#include "common/os/file.h"
#include "common/text.h"

#define STAMP_FORMAT 2

/* Up to here a file is known by its contents, so that `touch` is no change and a quick rewrite is
 * one. Past it, by its size and time. */
#define HASHED_MAX (8 * MIB)

static bool load(struct stamp *stamp, struct err *err)
{
	int64_t n = handle_read(stamp->file, &stamp->stored, sizeof(stamp->stored), err);

	/* One that is torn, or of another format, matches no file. */
	if (n > 0 && (n != sizeof(stamp->stored) || stamp->stored.format != STAMP_FORMAT))
		stamp->stored = (struct stored_stamp){STAMP_FORMAT};
	return n >= 0;
}

bool stamp_hold(struct stamp *stamp, struct work *work, struct err *err)
{
	const char *folder = work->request->stamps;

	if (str_empty(folder))
		return true;

	const char *path = arena_format(work->arena, "%s/%s", folder, digest_of(bytes_of(work->path)).hex);
	bool locked = file_lock(path, true, &stamp->file, err) ||
	              (folder_make(folder, err) && file_lock(path, true, &stamp->file, err));

	/* A sub-agent has read nothing of what the others have. Its calls' IDs all start alike. */
	if (locked && work->request->agent.task) {
		const char *call = work->request->call ?: "";

		stamp->turn = stamp->file;
		stamp->file = NO_HANDLE;
		path = arena_format(work->arena, "%s-%s", path,
		                    digest_of((struct bytes){call, strcspn(call, "/")}).hex);
		locked = file_open(path, FILE_UPDATE, &stamp->file, err);
	}
	return (locked && load(stamp, err)) || err_context(err, "cannot keep track of what this session has read");
}

void stamp_release(struct stamp *stamp)
{
	handle_release(&stamp->file);
	handle_release(&stamp->turn);
}

static void save(struct stamp *stamp)
{
	stamp->stored.format = STAMP_FORMAT;
	if (file_seek(stamp->file, 0, IGNORED))
		handle_write(stamp->file, (struct bytes){(char *)&stamp->stored, sizeof(stamp->stored)}, IGNORED);
}

/* `contents` are the file's, or NULL to have them read if they are needed. */
static struct file_version version_of(const char *path, const struct buf *contents)
{
	OWNED(buf) struct buf read = {0};
	struct file_info info = file_info(path);
	struct file_version version = {0};

	if (info.size > HASHED_MAX || (!contents && !file_read(path, HASHED_MAX, &read, IGNORED)))
		return (struct file_version){info.size, info.modified_ms};
	if (!contents)
		contents = &read;
	crypto_generichash(version.hash, sizeof(version.hash), (const uint8_t *)buf_text(contents), contents->n, NULL,
	                   0);
	return version;
}

/* False if it is not the version that the session knew. */
static bool adopt(struct stored_stamp *stored, struct file_version now)
{
	bool known = memcmp(&now, &stored->held, sizeof(now)) == 0 || memcmp(&now, &stored->fallback, sizeof(now)) == 0;

	if (!known)
		*stored = (struct stored_stamp){stored->format};
	stored->held = stored->fallback = now;
	return known;
}

void stamp_look(struct stamp *stamp, struct work *work)
{
	if (stamp->file != NO_HANDLE)
		adopt(&stamp->stored, version_of(work->path, NULL));
}

static bool is_past(struct position a, struct position b)
{
	return a.line != b.line ? a.line > b.line : a.column > b.column;
}

void stamp_show(struct stamp *stamp, struct position first, const struct position *next)
{
	struct stored_stamp *stored = &stamp->stored;
	bool joins = !is_past(first, stored->unseen.line ? stored->unseen : (struct position){1, 1});

	if (stamp->file == NO_HANDLE)
		return;
	stored->whole |= joins && !next;
	if (joins && next && is_past(*next, stored->unseen))
		stored->unseen = *next;
	save(stamp);
}

bool stamp_is_stale(struct stamp *stamp, struct work *work, const struct buf *contents)
{
	return stamp->file != NO_HANDLE && !adopt(&stamp->stored, version_of(work->path, contents)) &&
	       stamp->stored.format;
}

bool stamp_expect_whole(const struct stamp *stamp, struct work *work, struct err *err)
{
	const char *shown = work_shown(work, work->path);
	struct position unseen = stamp->stored.unseen;

	if (stamp->file == NO_HANDLE || stamp->stored.whole)
		return true;
	if (!unseen.line)
		return err_set(err, ERR_CONFLICT,
		               "%s exists, and `write` would replace text that you have not read, so nothing was "
		               "written; `read` all of it first, or use `edit` to change a part",
		               shown);
	return err_set(err, ERR_CONFLICT,
	               "you have read only a part of %s, and `write` would replace the rest too, so nothing was "
	               "written; `read` on with offset=%" PRId64 "%s, or use `edit` to change a part",
	               shown, unseen.line,
	               unseen.column > 1 ? arena_format(work->arena, " column=%" PRId64, unseen.column) : "");
}

static bool writes_mask(const struct tool *request)
{
	FOR_EACH (edit, request->edits)
		if (text_find(edit->new, bytes_of(MASK_TEXT)))
			return true;
	return text_find(request->content, bytes_of(MASK_TEXT));
}

void stamp_renew(struct stamp *stamp, struct work *work, const struct buf *contents, bool whole)
{
	struct stored_stamp *stored = &stamp->stored;

	if (stamp->file == NO_HANDLE)
		return;
	stored->held = version_of(work->path, contents);

	/* A change that puts the mask in a secret's place is taken back, and the model is told. */
	if (!writes_mask(work->request))
		stored->fallback = stored->held;
	stored->unseen = (struct position){0};
	stored->whole |= whole;
	save(stamp);
}
