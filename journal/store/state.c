#include "journal/store/state.h"

#include <sodium.h>

#include "journal/git/git_index.h"

bool state_same_version(const struct fs_state *a, const struct fs_state *b)
{
	if (a->kind != b->kind)
		return false;
	if (a->kind == FS_LINK)
		return str_eq(a->target, b->target) && a->modified == b->modified;
	return a->kind != FS_FILE || (a->size == b->size && a->modified == b->modified);
}

bool state_same_attributes(const struct fs_state *a, const struct fs_state *b)
{
	return a->mode == b->mode && a->owner == b->owner && a->group == b->group &&
	       (!a->xattrs.at || !b->xattrs.at || bytes_eq(a->xattrs, b->xattrs));
}

int64_t contents_digest(struct spot spot, int64_t size)
{
	static const unsigned char key[crypto_shorthash_KEYBYTES];
	OWNED(handle) os_handle file = NO_HANDLE;
	int64_t digest;

	if (size > DIGEST_MAX_BYTES || !fs_open(spot, FS_READ, &file, IGNORED))
		return 0;

	OWNED(mem) char *data = xgrow(NULL, (size_t)size + 1, 1);
	OWNED(buf) struct buf staged = {0};
	struct bytes meant = {data, (size_t)size};

	if (fs_read_at(file, 0, data, (size_t)size) != size)
		return 0;
	if (is_git_index(spot.path) && git_index_staged(meant, &staged))
		meant = buf_bytes(&staged);
	crypto_shorthash((unsigned char *)&digest, (const unsigned char *)meant.at, meant.n, key);
	return digest | 1;
}
