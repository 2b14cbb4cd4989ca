#include "journal/store/pool.h"

#include <inttypes.h>
#include <sodium.h>

#include "common/digest.h"
#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/lists.h"

#define GRAIN (4 * KIB)
#define ROOM_STEP MIB
#define CLUE_BYTES 16
#define MAX_TRIES 1000
#define MAX_SOURCES 200 /* past these, a version starts afresh */
#define LIST_MAX_BYTES (256 * MIB)

/* A shelf's file `pieces` is one frame: this, and then the pieces. */
struct label {
	int64_t size, checksum;
	int64_t id, modified, changed; /* of the file that it came from, if any write would have shown in those */
};

struct listed {
	int64_t at, size, source, from;
};

struct shelf {
	struct label label;
	struct contents contents;
	struct strs sources; /* the paths that the pieces have */
};

static const char *source_path(const char *folder, int64_t source, struct arena *arena)
{
	return arena_format(arena, "%s/%016" PRIx64, folder, source);
}

static int64_t source_of(const char *path)
{
	return (int64_t)strtoull(path_name(path), NULL, 16);
}

static const char *add_source(struct shelf *shelf, const char *path, struct arena *arena)
{
	FOR_EACH (source, shelf->sources)
		if (str_eq(*source, path))
			return *source;
	strs_add(arena, &shelf->sources, path);
	return path;
}

static bool read_shelf(const char *folder, struct arena *arena, struct shelf *shelf)
{
	OWNED(buf) struct buf file = {0};
	struct bytes rest, body;
	struct listed piece;
	int64_t end = 0;

	*shelf = (struct shelf){0};
	file_read(path_join(folder, "pieces", arena), LIST_MAX_BYTES, &file, IGNORED);
	rest = buf_bytes(&file);
	if (!frame_next(&rest, &body) || body.n < sizeof(shelf->label))
		return false;
	memcpy(&shelf->label, body.at, sizeof(shelf->label));
	shelf->contents.size = shelf->label.size;
	for (size_t at = sizeof(shelf->label); at + sizeof(piece) <= body.n; at += sizeof(piece)) {
		memcpy(&piece, body.at + at, sizeof(piece));
		if (piece.at < end || piece.at > shelf->label.size || piece.size <= 0 ||
		    piece.size > shelf->label.size - piece.at || piece.from < 0 ||
		    piece.from > INT64_MAX - piece.size || shelf->sources.n > MAX_SOURCES)
			return false;
		end = piece.at + piece.size;
		contents_add(&shelf->contents,
		             (struct piece){piece.at, piece.size,
		                            add_source(shelf, source_path(folder, piece.source, arena), arena),
		                            piece.from},
		             arena);
	}
	return true;
}

bool pool_load(struct cursor *cursor, const char *folder, struct arena *arena, struct contents *contents,
               int64_t *checksum)
{
	struct shelf shelf;

	if (!read_shelf(folder, arena, &shelf))
		return false;
	*contents = shelf.contents;
	contents->cursor = cursor;
	*checksum = shelf.label.checksum;
	return true;
}

static bool link_into(const char *from, const char *folder, struct arena *arena, struct err *err)
{
	OWNED(cursor) struct cursor here = {0};
	OWNED(cursor) struct cursor there = {0};
	struct spot source, target;

	return fs_reach(&here, from, &source, err) &&
	       fs_reach(&there, path_join(folder, source.name, arena), &target, err) && fs_link(source, target, err);
}

static bool write_shelf(const struct shelf *shelf, const char *folder, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf file = {0};
	OWNED(handle) os_handle list = NO_HANDLE;
	size_t begun = frame_begin(&file);
	bool written = file_remove(folder, err) && folder_make(folder, err);

	buf_add(&file, &shelf->label, sizeof(shelf->label));
	FOR_EACH (piece, shelf->contents)
		buf_add(&file, &(struct listed){piece->at, piece->size, source_of(piece->file), piece->from},
		        sizeof(struct listed));
	frame_end(&file, begun);
	FOR_EACH (source, shelf->sources)
		written = written && link_into(*source, folder, arena, err);
	if (written && file_open(path_join(folder, "pieces", arena), FILE_CREATE_NEW, &list, err) &&
	    handle_write(list, buf_bytes(&file), err)) {
		fs_start_sync(list);
		return true;
	}
	handle_release(&list);
	file_remove(folder, IGNORED);
	return false;
}

struct saver {
	const struct shelving *shelving;
	struct arena arena;
	struct shelf last, next;
	struct cursor cursor;
	struct reader reader;
	os_handle file, source;
	const char *source_path; /* a new file, which joins the pool once it is whole */
	int64_t stored, granted; /* its size, and what room was found for */
	int64_t shift;           /* how much further on the present bytes lay in the last version */
	char *block, *old;
};

static void saver_release(struct saver *saver)
{
	reader_release(&saver->reader);
	cursor_release(&saver->cursor);
	handle_release(&saver->file);
	handle_release(&saver->source);
	free(saver->block);
	free(saver->old);
	arena_release(&saver->arena);
}

static void add_piece(struct saver *saver, struct piece piece)
{
	piece.file = add_source(&saver->next, piece.file, &saver->arena);
	contents_add(&saver->next.contents, piece, &saver->arena);
}

static void count_new(struct saver *saver, struct piece piece)
{
	add_piece(saver, piece);
	saver->stored += piece.size;
	saver->shelving->store->head.bytes += piece.size;
}

static bool store_anew(struct saver *saver, int64_t offset, struct bytes bytes, struct err *err)
{
	const struct shelving *shelving = saver->shelving;

	if (saver->stored + (int64_t)bytes.n > saver->granted) {
		if (!shelving->find_room(shelving->arg, ROOM_STEP, err))
			return false;
		saver->granted += ROOM_STEP;
	}
	if ((saver->source == NO_HANDLE && !file_open(saver->source_path, FILE_CREATE_NEW, &saver->source, err)) ||
	    !fs_write_at(saver->source, saver->stored, bytes, err))
		return false;
	count_new(saver, (struct piece){offset, (int64_t)bytes.n, saver->source_path, saver->stored});
	return true;
}

static void share(struct saver *saver, int64_t offset, size_t n)
{
	struct contents part = contents_join(&(struct contents){0}, offset, &saver->last.contents,
	                                     offset + saver->shift, offset + (int64_t)n, &saver->arena);

	FOR_EACH (piece, part)
		add_piece(saver, *piece);
}

/* Reads as much of the range as the last version has, and returns where that starts and ends. */
static struct fs_range read_old(struct saver *saver, int64_t start, int64_t end)
{
	const struct contents *last = &saver->last.contents;
	struct fs_range range = {start > 0 ? start : 0, end < last->size ? end : last->size};

	if (range.end <= range.start ||
	    !contents_read(&saver->reader, last, range.start, saver->old, (size_t)(range.end - range.start)))
		return (struct fs_range){0};
	return range;
}

static bool holds(struct saver *saver, int64_t offset, struct bytes bytes)
{
	struct fs_range old = read_old(saver, offset, offset + (int64_t)bytes.n);

	return old.start == offset && old.end - old.start == (int64_t)bytes.n &&
	       memcmp(saver->old, bytes.at, bytes.n) == 0;
}

/* An edit that adds or takes away bytes shifts the rest: by the change in size, or to somewhere near. */
static void follow_shift(struct saver *saver, int64_t offset, struct bytes grain)
{
	int64_t by_size = saver->last.label.size - saver->next.label.size, expected = offset + saver->shift;

	if (!by_size || holds(saver, expected, grain))
		return;
	if (holds(saver, offset + by_size, grain)) {
		saver->shift = by_size;
		return;
	}

	struct fs_range near = read_old(saver, expected - CHECKSUM_BLOCK / 2, expected + CHECKSUM_BLOCK / 2);

	for (int64_t at = 0, tries = 0; at + (int64_t)grain.n <= near.end - near.start && tries < MAX_TRIES; at++) {
		if (grain.n < CLUE_BYTES || memcmp(saver->old + at, grain.at, CLUE_BYTES) != 0)
			continue;
		if (memcmp(saver->old + at, grain.at, grain.n) == 0) {
			saver->shift = near.start + at - offset;
			return;
		}
		tries++;
	}
}

static bool save_data(struct saver *saver, int64_t offset, struct bytes data, struct err *err)
{
	if (!saver->last.contents.n)
		return store_anew(saver, offset, data, err);
	if (holds(saver, offset + saver->shift, data)) {
		share(saver, offset, data.n);
		return true;
	}
	for (size_t done = 0; done < data.n; done += GRAIN) {
		struct bytes grain = {data.at + done, data.n - done < GRAIN ? data.n - done : GRAIN};
		int64_t at = offset + (int64_t)done;

		if (done + GRAIN >= data.n)
			follow_shift(saver, at, grain);
		if (holds(saver, at + saver->shift, grain))
			share(saver, at, grain.n);
		else if (!store_anew(saver, at, grain, err))
			return false;
	}
	return true;
}

/* A file that another program shortens meanwhile reads as zeros. */
static bool save_blocks(struct saver *saver, bool adopted, struct err *err)
{
	int64_t size = saver->next.label.size, loaded = -1;
	struct checksum sum;

	checksum_begin(&sum);
	for (struct fs_range data = {0}; fs_next_data(saver->file, size, &data);) {
		for (int64_t at = data.start, n; at < data.end; at += n) {
			int64_t start = at - at % CHECKSUM_BLOCK;
			int64_t length = size - start < CHECKSUM_BLOCK ? size - start : CHECKSUM_BLOCK;

			if (start != loaded) {
				if ((n = fs_read_at(saver->file, loaded = start, saver->block, (size_t)length)) < 0)
					return err_system(err, "cannot read it");
				memset(saver->block + n, 0, (size_t)(length - n));
				checksum_add(&sum, start, (struct bytes){saver->block, (size_t)length});
			}
			n = (data.end < start + length ? data.end : start + length) - at;
			if (adopted)
				count_new(saver, (struct piece){at, n, saver->source_path, at});
			else if (!save_data(saver, at, (struct bytes){saver->block + at - start, (size_t)n}, err))
				return false;
		}
	}
	saver->next.label.checksum = checksum_end(&sum);
	return true;
}

static bool adopt(struct saver *saver, struct err *err)
{
	OWNED(cursor) struct cursor cursor = {0};
	struct spot source;

	return fs_reach(&cursor, saver->source_path, &source, err) && fs_link(saver->shelving->from, source, err) &&
	       save_blocks(saver, true, err);
}

static bool save_version(struct saver *saver, const struct fs_state *state, struct err *err)
{
	const struct shelving *shelving = saver->shelving;

	if (saver->last.contents.n)
		return save_blocks(saver, false, err);
	if (shelving->adopts)
		return adopt(saver, err);
	saver->granted = state->size;
	return shelving->find_room(shelving->arg, state->space, err) && save_blocks(saver, false, err);
}

static bool sources_are_whole(const struct shelf *shelf)
{
	FOR_EACH (source, shelf->sources) {
		int64_t size = file_info(*source).size;

		FOR_EACH (piece, shelf->contents)
			if (piece->file == *source && piece->from + piece->size > size)
				return false;
	}
	return true;
}

/* Making room may forget every last version, so this one is on the bench meanwhile. */
static void borrow_last(struct saver *saver, const char *last, const char *bench)
{
	file_remove(bench, IGNORED);
	if (!file_rename(last, bench, IGNORED) || !read_shelf(bench, &saver->arena, &saver->last) ||
	    saver->last.sources.n >= MAX_SOURCES || !sources_are_whole(&saver->last))
		saver->last = (struct shelf){0};
	saver->last.contents.cursor = &saver->cursor;
}

static bool save(struct saver *saver, struct record *record, const char *files, struct err *err)
{
	const struct shelving *shelving = saver->shelving;
	const struct fs_state *state = &record->state;
	const struct label *last = &saver->last.label;
	bool settled = !shelving->adopts && fs_is_settled(shelving->from, state);

	record->flags |= settled ? RECORD_SETTLED : 0;
	if (last->id && last->id == state->id && last->size == state->size && last->modified == state->modified &&
	    last->changed == state->changed) {
		saver->next = saver->last;
	} else {
		saver->next.label =
		        (struct label){state->size, 0, settled ? state->id : 0, state->modified, state->changed};
		if (!fs_open(shelving->from, FS_READ, &saver->file, err) || !save_version(saver, state, err))
			return false;
	}
	record->checksum = saver->next.label.checksum;
	return (!saver->stored || link_into(saver->source_path, files, &saver->arena, err)) &&
	       write_shelf(&saver->next, shelving->shelf, &saver->arena, err);
}

bool pool_save(const struct shelving *shelving, struct record *record, struct err *err)
{
	OWNED(saver)
	struct saver saver = {shelving, .file = NO_HANDLE, .source = NO_HANDLE, .block = xalloc(CHECKSUM_BLOCK),
	                      .old = xalloc(CHECKSUM_BLOCK)};
	struct arena *arena = &saver.arena;
	struct store *store = shelving->store;
	const char *lasts = store_path(store, "pool/last", arena), *files = store_path(store, "pool/files", arena);
	const char *last = path_join(lasts, digest_of(bytes_of(record->path)).hex, arena);
	const char *bench = store_path(store, "pool/bench", arena);
	int64_t name;

	if (!folder_make(lasts, err) || !folder_make(files, err))
		return false;
	randombytes_buf(&name, sizeof(name));
	saver.source_path = source_path(bench, name, arena);
	borrow_last(&saver, last, bench);
	store->shelving = true;

	bool saved = folder_make(bench, err) && save(&saver, record, files, err);

	store->shelving = false;
	if (saved && saver.source != NO_HANDLE)
		fs_start_sync(saver.source);
	handle_release(&saver.source);
	reader_release(&saver.reader);
	cursor_release(&saver.cursor);
	if (!saved) {
		store->head.bytes -= saver.stored;
		file_remove(source_path(files, name, arena), IGNORED);
	}
	if (saved || saver.last.contents.n)
		write_shelf(saved ? &saver.next : &saver.last, last, arena, IGNORED);
	file_remove(bench, IGNORED);
	return saved;
}

static struct strs paths_in(const char *folder, struct arena *arena)
{
	struct strs names = folder_names(folder, arena);

	FOR_EACH (name, names)
		*name = path_join(folder, *name, arena);
	return names;
}

void pool_sync(const char *shelf)
{
	OWNED(arena) struct arena arena = {0};
	struct strs paths = paths_in(shelf, &arena);

	FOR_EACH (path, paths)
		fs_sync(*path);
	fs_sync(shelf);
}

static int64_t count_files(const struct store *store, bool frees_unused)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(cursor) struct cursor cursor = {0};
	struct strs paths = paths_in(store_path(store, "pool/files", &arena), &arena);
	struct fs_state state;
	int64_t bytes = 0;

	FOR_EACH (path, paths)
		if (fs_look(&cursor, *path, &arena, &state) &&
		    (!frees_unused || (state.links == 1 && file_remove(*path, IGNORED))))
			bytes += state.space < state.size ? state.space : state.size;
	return bytes;
}

int64_t pool_bytes(const struct store *store)
{
	return count_files(store, false);
}

int64_t pool_sweep(struct store *store, int64_t unused_since)
{
	OWNED(arena) struct arena arena = {0};
	struct strs lasts = paths_in(store_path(store, "pool/last", &arena), &arena);

	if (!store->shelving)
		file_remove(store_path(store, "pool/bench", &arena), IGNORED);
	FOR_EACH (shelf, lasts)
		if (file_info(*shelf).modified_ms < unused_since)
			file_remove(*shelf, IGNORED);

	int64_t freed = count_files(store, true);

	store->head.bytes = store->head.bytes > freed ? store->head.bytes - freed : 0;
	return freed;
}
