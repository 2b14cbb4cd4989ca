#include "confined/undo/overwrite.h"

#include "common/os/file.h"

#define BLOCK_BYTES (64 * KIB)

static void add_range(struct ranges *ranges, int64_t start, int64_t end, struct arena *arena)
{
	if (ranges->n && ranges->at[ranges->n - 1].end == start)
		ranges->at[ranges->n - 1].end = end;
	else if (start < end)
		*LIST_PUSH(arena, *ranges) = (struct fs_range){start, end};
}

static size_t block_size(int64_t at, int64_t end)
{
	return (size_t)(end - at < BLOCK_BYTES ? end - at : BLOCK_BYTES);
}

static bool unreadable(struct err *err)
{
	return err_set(err, ERR_FAILED, "the journal's copy of it cannot be read");
}

static void plan_hole(struct overwrite *work, const struct contents *present, int64_t start, int64_t end,
                      struct arena *arena)
{
	const struct piece *there = contents_find(present, start);

	if (there && there->at < end)
		add_range(&work->holes, start, end, arena);
}

bool overwrite_plan(const struct contents *wanted, const struct contents *present, struct arena *arena,
                    struct overwrite *work, struct err *err)
{
	OWNED(reader) struct reader saved = {0};
	OWNED(reader) struct reader live = {0};
	OWNED(mem) char *blocks = xgrow(NULL, 2, BLOCK_BYTES);
	int64_t at = wanted->in_place;

	*work = (struct overwrite){wanted, .shrinks = wanted->size < present->size};
	for (const struct piece *piece; (piece = contents_find(wanted, at)); at = piece->at + piece->size) {
		plan_hole(work, present, at, piece->at, arena);
		for (at = piece->at > at ? piece->at : at; at < piece->at + piece->size; at += BLOCK_BYTES) {
			size_t n = block_size(at, piece->at + piece->size);
			bool there = at + (int64_t)n <= present->size && contents_read(&live, present, at, blocks, n);

			if (there && !contents_read(&saved, wanted, at, blocks + BLOCK_BYTES, n))
				return unreadable(err);
			if (there && memcmp(blocks, blocks + BLOCK_BYTES, n) == 0)
				continue;
			add_range(&work->data, at, at + (int64_t)n, arena);
			work->bytes += (int64_t)n;
		}
	}
	plan_hole(work, present, at, wanted->size, arena);
	return true;
}

/* Setting the size that it has gives back what was reserved past the end. */
bool overwrite_reserve(const struct overwrite *work, os_handle file, const struct fs_state *state, struct err *err)
{
	int64_t released = state->space > work->wanted->size ? state->space - work->wanted->size : 0;

	if (!fs_writes_in_place(file) && work->bytes > fs_space(file).free + released)
		return err_set(err, ERR_LIMIT, "the disk has no room for it");
	FOR_EACH (range, work->data) {
		if (!fs_reserve(file, *range, err)) {
			file_truncate(file, state->size, IGNORED);
			return false;
		}
	}
	return true;
}

/* A file is cut before it is written, which frees space; one that grows would lose what was reserved. */
bool overwrite_apply(const struct overwrite *work, os_handle file, struct err *err)
{
	OWNED(reader) struct reader reader = {0};
	OWNED(mem) char *block = xgrow(NULL, 1, BLOCK_BYTES);

	if (work->shrinks && !file_truncate(file, work->wanted->size, err))
		return false;
	FOR_EACH (range, work->data) {
		for (int64_t at = range->start; at < range->end; at += BLOCK_BYTES) {
			struct bytes bytes = {block, block_size(at, range->end)};

			if (!contents_read(&reader, work->wanted, at, block, bytes.n))
				return unreadable(err);
			if (!fs_write_at(file, at, bytes, err))
				return false;
		}
	}
	FOR_EACH (range, work->holes)
		if (!fs_make_hole(file, *range, err))
			return false;
	return work->shrinks || file_truncate(file, work->wanted->size, err);
}

static bool clone_whole(const struct contents *wanted, os_handle file)
{
	OWNED(handle) os_handle from = NO_HANDLE;

	return wanted->size > BLOCK_BYTES && fs_read_path(wanted->cursor, wanted->whole, &from) && fs_clone(from, file);
}

bool overwrite_empty(const struct contents *wanted, os_handle file, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct overwrite work = {wanted};

	FOR_EACH (piece, *wanted)
		add_range(&work.data, piece->at, piece->at + piece->size, &arena);
	return clone_whole(wanted, file) || overwrite_apply(&work, file, err);
}
