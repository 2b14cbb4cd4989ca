#include "client/image.h"

#include <sodium.h>

#include "common/image.h"
#include "common/os/file.h"

static bool refuse_size(const char *name, struct err *err)
{
	return err_set(err, ERR_LIMIT, "%s is over 3.75 MiB, which models refuse; scale it down", name);
}

static bool identify(const char *name, struct bytes data, struct image *image, struct err *err)
{
	*image = (struct image){image_type(data), data};
	return image->type || err_set(err, ERR_INVALID, "%s is not a PNG, JPEG, GIF or WebP image", name);
}

bool image_load(const char *path, struct arena *arena, struct image *image, struct err *err)
{
	OWNED(buf) struct buf data = {0};

	if (!file_read(path, IMAGE_MAX_BYTES, &data, err))
		return err->code == ERR_LIMIT && refuse_size(path, err);
	return identify(path, arena_bytes(arena, buf_bytes(&data)), image, err);
}

bool images_add_base64(struct image_list *images, struct bytes text, struct arena *arena, struct err *err)
{
	const char *name = arena_format(arena, "image %zu", images->n + 1);
	OWNED(mem) unsigned char *data = xalloc(text.n + 1);
	size_t n;

	if (sodium_base642bin(data, text.n, text.at ?: "", text.n, "\r\n", &n, NULL, sodium_base64_VARIANT_ORIGINAL) !=
	    0)
		return err_set(err, ERR_INVALID, "%s is not base64; send the file's bytes so, with no prefix", name);
	if (n > IMAGE_MAX_BYTES)
		return refuse_size(name, err);

	struct bytes kept = arena_bytes(arena, (struct bytes){(const char *)data, n});

	return identify(name, kept, LIST_PUSH(arena, *images), err) && images_fit(*images, err);
}
