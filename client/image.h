/* An image for a prompt. */
#pragma once

#include "common/err.h"
#include "proto/messages.h"

/* ERR_NOT_FOUND if there is no such file, ERR_INVALID if it is no PNG, JPEG, GIF or WebP, ERR_LIMIT past 3.75 MiB. */
bool image_load(const char *path, struct arena *arena, struct image *image, struct err *err);
