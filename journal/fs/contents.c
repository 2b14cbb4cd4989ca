#include "journal/fs/contents.h"

#include <sodium.h>

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

void contents_add(struct contents *contents, struct piece piece, struct arena *arena)
{
	struct piece *last = contents->n ? &contents->at[contents->n - 1] : NULL;

	if (last && str_eq(last->file, piece.file) && last->at + last->size == piece.at &&
	    last->from + last->size == piece.from)
		last->size += piece.size;
	else if (piece.size > 0)
		*LIST_PUSH(arena, *contents) = piece;
}

void reader_release(struct reader *reader)
{
	if (reader->path)
		handle_release(&reader->file);
	reader->path = NULL;
}

static bool reader_open(struct reader *reader, struct cursor *cursor, const char *path)
{
	if (reader->path == path)
		return true;
	reader_release(reader);
	if (fs_read_path(cursor, path, &reader->file))
		reader->path = path;
	return reader->path != NULL;
}

bool contents_of_file(struct cursor *cursor, const char *path, struct arena *arena, struct contents *contents)
{
	OWNED(reader) struct reader reader = {0};
	struct fs_state state;

	if (!path || !fs_look(cursor, path, arena, &state) || state.kind != FS_FILE)
		return false;
	*contents = (struct contents){.size = state.size, .whole = path, .modified = state.modified, .cursor = cursor};
	if (state.space >= state.size || !reader_open(&reader, cursor, path))
		contents_add(contents, (struct piece){0, state.size, path}, arena);
	else
		for (struct fs_range data = {0}; fs_next_data(reader.file, state.size, &data);)
			contents_add(contents, (struct piece){data.start, data.end - data.start, path, data.start},
			             arena);
	return true;
}

struct contents contents_of_bytes(struct bytes bytes, struct arena *arena)
{
	struct contents contents = {.size = (int64_t)bytes.n};

	contents_add(&contents, (struct piece){.size = contents.size, .data = bytes.at}, arena);
	return contents;
}

/* Adds what `source` has between two of its offsets, moved by `shift`. */
static void add_part(struct contents *contents, const struct contents *source, struct fs_range part, int64_t shift,
                     struct arena *arena)
{
	for (const struct piece *piece = contents_find(source, part.start);
	     piece && piece < source->at + source->n && piece->at < part.end; piece++) {
		int64_t start = piece->at > part.start ? piece->at : part.start;
		int64_t size = least(piece->at + piece->size, part.end) - start;

		if (size > 0)
			contents_add(contents,
			             (struct piece){start + shift, size, piece->file, piece->from + start - piece->at,
			                            piece->data},
			             arena);
	}
}

struct contents contents_join(const struct contents *head, int64_t size, const struct contents *tail, int64_t from,
                              int64_t end, struct arena *arena)
{
	struct contents joined = {.size = end,
	                          .in_place = least(head->in_place, size),
	                          .cursor = tail->cursor ? tail->cursor : head->cursor};

	add_part(&joined, head, (struct fs_range){0, size}, 0, arena);
	add_part(&joined, tail, (struct fs_range){from, from + end - size}, size - from, arena);
	return joined;
}

const struct piece *contents_find(const struct contents *contents, int64_t offset)
{
	size_t low = 0, high = contents->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (contents->at[middle].at + contents->at[middle].size <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < contents->n ? &contents->at[low] : NULL;
}

bool contents_read(struct reader *reader, const struct contents *contents, int64_t offset, char *into, size_t n)
{
	for (int64_t end = offset + (int64_t)n, part; offset < end; offset += part, into += part) {
		const struct piece *piece = contents_find(contents, offset);

		if (!piece || piece->at > offset) {
			part = least(piece ? piece->at : end, end) - offset;
			memset(into, 0, (size_t)part);
			continue;
		}

		int64_t from = piece->from + offset - piece->at;

		part = least(piece->at + piece->size, end) - offset;
		if (piece->data)
			memcpy(into, piece->data + from, (size_t)part);
		else if (!reader_open(reader, contents->cursor, piece->file) ||
		         fs_read_at(reader->file, from, into, (size_t)part) != part)
			return false;
	}
	return true;
}

bool contents_text(const struct contents *contents, int64_t from, struct arena *arena, struct bytes *text)
{
	OWNED(reader) struct reader reader = {0};
	size_t n = (size_t)(contents->size > from ? contents->size - from : 0);
	char *into = arena_alloc(arena, n + 1);

	*text = (struct bytes){into, n};
	return contents_read(&reader, contents, from, into, n);
}

static int64_t next_data(const struct contents *contents, int64_t offset)
{
	const struct piece *piece = contents_find(contents, offset);

	return !piece ? contents->size : piece->at > offset ? piece->at : offset;
}

bool contents_equal(const struct contents *a, const struct contents *b)
{
	OWNED(reader) struct reader first = {0};
	OWNED(reader) struct reader second = {0};
	OWNED(mem) char *blocks = xgrow(NULL, 2, CHECKSUM_BLOCK);

	for (int64_t offset = a->in_place; a->size == b->size; offset += CHECKSUM_BLOCK) {
		if ((offset = least(next_data(a, offset), next_data(b, offset))) >= a->size)
			return true;

		size_t n = (size_t)least(CHECKSUM_BLOCK, a->size - offset);

		if (!contents_read(&first, a, offset, blocks, n) ||
		    !contents_read(&second, b, offset, blocks + CHECKSUM_BLOCK, n) ||
		    memcmp(blocks, blocks + CHECKSUM_BLOCK, n) != 0)
			break;
	}
	return false;
}

_Static_assert(sizeof(struct checksum) >= sizeof(crypto_onetimeauth_state), "the state fits");

static crypto_onetimeauth_state *state_of(struct checksum *sum)
{
	return (crypto_onetimeauth_state *)(void *)sum->state;
}

/* Poly1305 is the quickest of libsodium's hashes. Checksums are stored, so the key may not change. */
void checksum_begin(struct checksum *sum)
{
	static const char key[crypto_onetimeauth_KEYBYTES + 1] = "waldo's journal checks its saves";

	crypto_onetimeauth_init(state_of(sum), (const unsigned char *)key);
}

void checksum_add(struct checksum *sum, int64_t offset, struct bytes block)
{
	int64_t place[] = {offset, (int64_t)block.n};

	if (!block.n || (!block.at[0] && memcmp(block.at, block.at + 1, block.n - 1) == 0))
		return;
	crypto_onetimeauth_update(state_of(sum), (const unsigned char *)place, sizeof(place));
	crypto_onetimeauth_update(state_of(sum), (const unsigned char *)block.at, block.n);
}

int64_t checksum_end(struct checksum *sum)
{
	int64_t tag[crypto_onetimeauth_BYTES / sizeof(int64_t)];

	crypto_onetimeauth_final(state_of(sum), (unsigned char *)tag);
	return (tag[0] ^ tag[1]) | 1;
}

int64_t contents_checksum(const struct contents *contents, int64_t from)
{
	OWNED(reader) struct reader reader = {0};
	OWNED(mem) char *block = xgrow(NULL, 1, CHECKSUM_BLOCK);
	struct checksum sum;

	checksum_begin(&sum);
	for (int64_t offset = from; (offset = next_data(contents, offset)) < contents->size; offset += CHECKSUM_BLOCK) {
		offset -= (offset - from) % CHECKSUM_BLOCK;

		size_t n = (size_t)least(CHECKSUM_BLOCK, contents->size - offset);

		if (!contents_read(&reader, contents, offset, block, n))
			return 0;
		checksum_add(&sum, offset, (struct bytes){block, n});
	}
	return checksum_end(&sum);
}
