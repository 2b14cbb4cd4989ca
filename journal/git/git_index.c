#include "journal/git/git_index.h"

#include <sodium.h>

#include "rules/lists.h"

/* Offsets in the header, and in an entry. Its object is followed by two bytes of flags and the name. */
enum { VERSION = 4, COUNT = 8, HEADER_BYTES = 12 };
enum { MODE = 24, OBJECT = 40 };
enum { SHA1_BYTES = 20, SHA256_BYTES = 32, EXTENSION_HEAD = 8 };

#define FLAG_EXTENDED 0x4000 /* two more bytes of flags come before the name */
#define NAME_LENGTH 0x0fff
#define MODE_SPARSE 0040000
#define MODE_SUBMODULE 0160000

struct reader {
	struct bytes rest;
	size_t hash_bytes;
	uint32_t version, count;
	struct buf name;    /* of the last entry */
	struct bytes entry; /* the same, as it is stored, up to the name's end */
};

static void reader_release(struct reader *reader)
{
	buf_release(&reader->name);
}

bool is_git_index(const char *path)
{
	return str_eq(path_name(path), "index") && strstr(path, ".git/");
}

static uint32_t big_endian(const char *at, int width)
{
	uint32_t value = 0;

	while (width--)
		value = value << 8 | (unsigned char)*at++;
	return value;
}

static bool skip(struct bytes *rest, size_t n)
{
	if (rest->n < n)
		return false;
	*rest = (struct bytes){rest->at + n, rest->n - n};
	return true;
}

static bool take_header(struct reader *reader)
{
	const char *header = reader->rest.at;

	if (!skip(&reader->rest, HEADER_BYTES) || memcmp(header, "DIRC", 4) != 0)
		return false;
	reader->version = big_endian(header + VERSION, 4);
	reader->count = big_endian(header + COUNT, 4);
	return reader->version >= 2 && reader->version <= 4;
}

/* Version 4 says how much of the last name to drop, seven bits to a byte. */
static bool take_dropped(struct bytes *rest, size_t *dropped)
{
	for (*dropped = 0; rest->n && *dropped <= NAME_LENGTH; ++*dropped) {
		unsigned char byte = (unsigned char)*rest->at;

		skip(rest, 1);
		*dropped = *dropped << 7 | (byte & 0x7f);
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

static bool take_entry(struct reader *reader)
{
	struct bytes *rest = &reader->rest;
	const char *start = rest->at;
	size_t dropped = reader->name.n;

	if (!skip(rest, OBJECT + reader->hash_bytes + 2))
		return false;

	uint32_t flags = big_endian(rest->at - 2, 2);

	if (!skip(rest, flags & FLAG_EXTENDED ? 2 : 0) || (reader->version == 4 && !take_dropped(rest, &dropped)) ||
	    dropped > reader->name.n)
		return false;

	size_t length = strnlen(rest->at, rest->n);

	buf_truncate(&reader->name, reader->name.n - dropped);
	buf_add(&reader->name, rest->at, length);
	reader->entry = (struct bytes){start, (size_t)(rest->at - start) + length};
	return reader->name.n == (flags & NAME_LENGTH) &&
	       skip(rest, length + (reader->version == 4 ? 1 : 8 - reader->entry.n % 8));
}

bool git_index_staged(struct bytes index, struct buf *out)
{
	OWNED(reader) struct reader reader = {index, SHA1_BYTES};

	if (!take_header(&reader) || reader.version == 4)
		return false;
	while (reader.count--) {
		if (!take_entry(&reader))
			return false;
		buf_add(out, reader.entry.at + MODE, 4);
		buf_add(out, reader.entry.at + OBJECT, reader.entry.n - OBJECT);
	}

	/* With the extension `link`, more entries are in another file. Only IEOT is written before it. */
	return reader.rest.n < 4 || (memcmp(reader.rest.at, "link", 4) != 0 && memcmp(reader.rest.at, "IEOT", 4) != 0);
}

/* Names come in order, so a folder that is the last one noted, or above it, has been noted. */
static void note_folders(const struct reader *reader, struct arena *arena, struct git_tracked *tracked)
{
	const char *name = buf_text(&reader->name);
	const char *last = tracked->folders.n ? tracked->folders.at[tracked->folders.n - 1] : "";
	uint32_t mode = big_endian(reader->entry.at + MODE, 4);

	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
		size_t n = (size_t)(slash - name);

		if (strncmp(last, name, n) != 0 || (last[n] && last[n] != '/'))
			strs_add(arena, &tracked->folders, arena_copy(arena, name, n));
	}
	if (*name && (mode == MODE_SPARSE || mode == MODE_SUBMODULE))
		strs_add(arena, &tracked->unlisted, arena_copy(arena, name, reader->name.n - (mode == MODE_SPARSE)));
}

/* One whose name is not in capitals must be understood. */
static bool take_extension(struct reader *reader, struct arena *arena, struct git_tracked *tracked)
{
	const char *head = reader->rest.at;

	if (!skip(&reader->rest, EXTENSION_HEAD) || !skip(&reader->rest, big_endian(head + 4, 4)))
		return false;
	if (memcmp(head, "link", 4) != 0)
		return (*head >= 'A' && *head <= 'Z') || memcmp(head, "sdir", 4) == 0;

	const unsigned char *hash = (const unsigned char *)head + EXTENSION_HEAD;
	size_t room = 2 * reader->hash_bytes + 1;

	if (big_endian(head + 4, 4) < reader->hash_bytes)
		return false;
	if (!sodium_is_zero(hash, reader->hash_bytes))
		tracked->shared = sodium_bin2hex(arena_alloc(arena, room), room, hash, reader->hash_bytes);
	return true;
}

static bool read_tracked(struct bytes index, size_t hash_bytes, struct arena *arena, struct git_tracked *tracked)
{
	OWNED(reader) struct reader reader = {index, hash_bytes};
	struct git_tracked more = {tracked->folders, tracked->unlisted, tracked->with_files, tracked->files};

	if (!take_header(&reader))
		return false;
	while (reader.count--) {
		if (!take_entry(&reader))
			return false;
		note_folders(&reader, arena, &more);
		if (more.with_files)
			strs_add(arena, &more.files, arena_copy(arena, reader.name.at, reader.name.n));
	}
	while (reader.rest.n > hash_bytes)
		if (!take_extension(&reader, arena, &more))
			return false;
	if (reader.rest.n == hash_bytes)
		*tracked = more;
	return reader.rest.n == hash_bytes;
}

/* The file does not say which hash it uses, but its lengths add up for one only. */
bool git_index_tracked(struct bytes index, struct arena *arena, struct git_tracked *tracked)
{
	return read_tracked(index, SHA1_BYTES, arena, tracked) || read_tracked(index, SHA256_BYTES, arena, tracked);
}
