#include "cli/core/address.h"

#include <ctype.h>

#include "common/os/paths.h"

static const char *percent_decoded(const char *text, struct arena *arena)
{
	char *decoded = arena_text(arena, text), *to = decoded;

	for (; *text; text++) {
		if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
			*to++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
			text += 2;
		} else {
			*to++ = *text;
		}
	}
	*to = '\0';
	return decoded;
}

const char *address_path(const char *address, struct arena *arena)
{
	if (!str_starts(address, "file://") || strstr(address, "%00"))
		return NULL;

	const char *rest = address + strlen(str_starts(address, "file://localhost/") ? "file://localhost" : "file://");
	const char *path = percent_decoded(rest, arena);

	/* As in file:///C:/a, whose colon some programs encode. */
	return *rest == '/' ? path + (path[1] != '/' && path_is_absolute(path + 1)) : NULL;
}
