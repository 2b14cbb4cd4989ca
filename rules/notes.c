#include "rules/notes.h"

#include <utf8proc.h>

#include "common/os/file.h"
#include "common/text.h"
#include "rules/lists.h"
#include "rules/prose.h"

#define BRAILLE_BLANK 0x2800

const char *notes_path(const char *folder, const char *id, struct arena *arena)
{
	return arena_format(arena, "%s/%s.md", folder, id);
}

static int by_number(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return order_of((int64_t)strlen(a), (int64_t)strlen(b)) ?: strcmp(a, b);
}

struct strs notes_ids(const char *folder, struct arena *arena)
{
	struct strs names = folder_names(folder, arena), ids = {0};

	FOR_EACH (name, names)
		if (**name != '.' && str_eq(strrchr(*name, '.'), ".md"))
			strs_add(arena, &ids, arena_copy(arena, *name, strlen(*name) - strlen(".md")));
	LIST_SORT(ids, by_number);
	return ids;
}

static bool is_blank(int32_t c)
{
	return c == '\t' || c == '\n' || c == '\r' || utf8proc_category(c) == UTF8PROC_CATEGORY_ZS;
}

/* Joiners, variation selectors and fillers can carry a whole message that a terminal does not draw. */
static bool is_undrawn(int32_t c)
{
	const utf8proc_property_t *property = utf8proc_get_property(c);

	return property->ignorable || c == BRAILLE_BLANK || property->category == UTF8PROC_CATEGORY_CO ||
	       property->category == UTF8PROC_CATEGORY_CN;
}

const char *note_line(struct bytes text, struct arena *arena)
{
	OWNED(buf) struct buf valid = {0}, line = {0};
	bool after_blank = false;

	text_repair(&valid, text);
	for (size_t i = 0, n; i < valid.n; i += n) {
		int32_t c;

		n = (size_t)utf8proc_iterate((const uint8_t *)valid.at + i, (utf8proc_ssize_t)(valid.n - i), &c);
		if (!is_blank(c)) {
			buf_puts(&line, after_blank && line.n ? " " : "");
			if (is_undrawn(c))
				buf_printf(&line, c > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)c);
			else
				text_visible_line(&line, (struct bytes){valid.at + i, n});
		}
		after_blank = is_blank(c);
	}
	return arena_text(arena, buf_text(&line));
}

struct note note_parse(struct bytes contents, struct arena *arena)
{
	OWNED(buf) struct buf safe = {0};
	const char *source = "written by the user";

	text_visible(&safe, bytes_of(prose_of(contents, arena)));

	const char *text = buf_text(&safe);

	if (str_starts(text, NOTE_SOURCE)) {
		text += strlen(NOTE_SOURCE);
		source = arena_copy(arena, text, strcspn(text, "\n"));
		text += strlen(source);
	}
	return (struct note){source, arena_text(arena, text + strspn(text, "\n"))};
}
