/* An image for a prompt. */
#pragma once

#include "common/err.h"
#include "proto/messages.h"

/* ERR_NOT_FOUND if there is no such file, ERR_INVALID if it is no PNG, JPEG, GIF or WebP, ERR_LIMIT past 3.75 MiB. */
bool image_load(const char *path, struct arena *arena, struct image *image, struct err *err);

/* ERR_LIMIT if they are too many, or too large together, for one prompt. */
bool images_fit(struct image_list images, struct err *err);

/* Fails as both of those do. The text may have line ends. */
bool images_add_base64(struct image_list *images, struct bytes text, struct arena *arena, struct err *err);
