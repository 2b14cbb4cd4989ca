/* A page's bytes, as UTF-8. Pure. */
#pragma once

#include "common/buf.h"

/* Appends valid UTF-8. The page is in the character set that its byte order mark names, or else its header
 * (`declared`), or else, if it is HTML, its own start. With none, or an unknown one, it is UTF-8. */
void page_decode(struct bytes bytes, const char *declared, bool html, struct buf *out);
