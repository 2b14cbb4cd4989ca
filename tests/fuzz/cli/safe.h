/* What the terminal's fuzzers share. */
#pragma once

#include "common/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require_safe(const struct buf *text)
{
	OWNED(buf) struct buf spelled = {0};

	text_visible(&spelled, buf_bytes(text));
	if (spelled.n != text->n)
		abort();
}
