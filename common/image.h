/* The images that every provider takes. */
#pragma once

#include "common/base.h"

#define IMAGE_TYPES STRS("image/png", "image/jpeg", "image/gif", "image/webp")
#define IMAGE_MAX_BYTES (15 * MIB / 4) /* 5 MiB in base64 */

/* The media type of a PNG, JPEG, GIF or WebP file that starts so; else NULL. */
const char *image_type(struct bytes start);
