/* A page's bytes, as UTF-8. Pure. */
#pragma once

#include "common/buf.h"

/* Whether the bytes begin with a byte order mark, or have no NUL near their start. */
bool charset_looks_like_text(struct bytes bytes);

/* Appends valid UTF-8. A byte order mark decides; else `declared`, unless it is empty or unknown. Failing
 * those, it is UTF-8 if it is valid as such, else what an HTML page says of itself, else Windows-1252. */
void charset_decode(struct bytes bytes, const char *declared, struct buf *out);
