#include "hands/journal/git_index.h"

#include "hands/policy/lists.h"

/* Offsets in the header, and in an entry. */
enum { VERSION = 4, COUNT = 8, HEADER_BYTES = 12 };
enum { MODE = 24, OBJECT = 40, FLAGS = 60, NAME = 62 };

#define FLAG_EXTENDED 0x4000 /* two more bytes of flags come before the name */
#define NAME_LENGTH 0x0fff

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

static bool take_entry(struct bytes *rest, struct buf *out)
{
	if (rest->n < NAME)
		return false;

	uint32_t flags = big_endian(rest->at + FLAGS, 2);
	size_t name = NAME + (flags & FLAG_EXTENDED ? 2 : 0), length = flags & NAME_LENGTH;
	size_t padded = (name + length + 8) / 8 * 8;

	if (rest->n < padded || strnlen(rest->at + name, length + 1) != length)
		return false;
	buf_add(out, rest->at + MODE, 4);
	buf_add(out, rest->at + OBJECT, name + length - OBJECT);
	*rest = (struct bytes){rest->at + padded, rest->n - padded};
	return true;
}

bool git_index_staged(struct bytes index, struct buf *out)
{
	if (index.n < HEADER_BYTES || memcmp(index.at, "DIRC", 4) != 0 || big_endian(index.at + VERSION, 4) > 3)
		return false;

	struct bytes rest = {index.at + HEADER_BYTES, index.n - HEADER_BYTES};

	for (uint32_t count = big_endian(index.at + COUNT, 4); count; count--)
		if (!take_entry(&rest, out))
			return false;

	/* With the extension `link`, more entries are in another file. Only IEOT is written before it. */
	return rest.n < 4 || (memcmp(rest.at, "link", 4) != 0 && memcmp(rest.at, "IEOT", 4) != 0);
}
