#include "rules/prose.h"

#include "common/os/encoding.h"

const char *prose_of(struct bytes contents, struct arena *arena)
{
	OWNED(buf) struct buf decoded = {0}, text = {0};
	size_t n = 0;

	encoding_decode_file(contents, &decoded);
	text_repair(&text, buf_bytes(&decoded));
	for (size_t i = 0; i < text.n; i++)
		if (text.at[i] != '\r' || text.at[i + 1] != '\n')
			text.at[n++] = (char)(text.at[i] == '\r' ? '\n' : text.at[i]);
	while (n && strchr(" \t\n", text.at[n - 1]))
		n--;
	buf_truncate(&text, n);
	return arena_text(arena, buf_text(&text) + strspn(buf_text(&text), "\n"));
}
