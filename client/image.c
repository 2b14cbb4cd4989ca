#include "client/image.h"

#include "common/image.h"
#include "common/os/file.h"

bool image_load(const char *path, struct arena *arena, struct image *image, struct err *err)
{
	OWNED(buf) struct buf data = {0};

	if (!file_read(path, IMAGE_MAX_BYTES, &data, err))
		return err->code == ERR_LIMIT &&
		       err_set(err, ERR_LIMIT, "%s is over 3.75 MiB, which models refuse; scale it down", path);
	*image = (struct image){image_type(buf_bytes(&data)), arena_bytes(arena, buf_bytes(&data))};
	return image->type || err_set(err, ERR_INVALID, "%s is not a PNG, JPEG, GIF or WebP image", path);
}
