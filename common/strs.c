/* Lists of strings: splitting, joining and sorting. */
#include "common/arena.h"
#include "common/buf.h"

struct strs strs_split(const char *text, const char *separators, struct arena *arena)
{
	struct strs parts = {0};

	for (size_t n; text && *(text += strspn(text, separators)); text += n) {
		n = strcspn(text, separators);
		strs_add(arena, &parts, arena_copy(arena, text, n));
	}
	return parts;
}

const char *strs_join(struct strs list, const char *between, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	FOR_EACH (item, list)
		buf_printf(&text, "%s%s", item == list.at ? "" : between, *item);
	return arena_text(arena, buf_text(&text));
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strs_sort(struct strs list)
{
	LIST_SORT(list, by_text);
}
