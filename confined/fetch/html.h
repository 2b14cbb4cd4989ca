/* HTML as text that a model can read: Markdown's headings, lists, links and fences. Pure. */
#pragma once

#include "common/buf.h"

/* `html` is UTF-8, and `url` the page's own. Stops soon after `out` holds `max` bytes. */
void html_to_text(struct bytes html, const char *url, size_t max, struct buf *out);
