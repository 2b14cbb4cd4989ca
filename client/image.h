/* An image for a prompt. */
#pragma once

#include "common/err.h"
#include "proto/turns.h"

/* ERR_NOT_FOUND if there is no such file, ERR_INVALID if it is no PNG, JPEG, GIF or WebP, ERR_LIMIT past 3.75 MiB. */
bool image_load(const char *path, struct arena *arena, struct image *image, struct err *err);

/* Fails as that and images_fit do. The text may have line ends. */
bool images_add_base64(struct image_list *images, struct bytes text, struct arena *arena, struct err *err);
