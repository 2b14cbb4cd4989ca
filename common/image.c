#include "common/image.h"

static bool has_at(struct bytes bytes, size_t at, const char *magic)
{
	return bytes.n >= at + strlen(magic) && memcmp(bytes.at + at, magic, strlen(magic)) == 0;
}

const char *image_type(struct bytes start)
{
	if (has_at(start, 0, "\x89PNG\r\n\x1a\n"))
		return "image/png";
	if (has_at(start, 0, "\xff\xd8\xff"))
		return "image/jpeg";
	if (has_at(start, 0, "GIF87a") || has_at(start, 0, "GIF89a"))
		return "image/gif";
	return has_at(start, 0, "RIFF") && has_at(start, 8, "WEBP") ? "image/webp" : NULL;
}
