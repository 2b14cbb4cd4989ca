#include "confined/tool/spelling.h"

#include <utf8proc.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/lists.h"

bool is_ascii(struct bytes text)
{
	while (text.n && !(text.at[text.n - 1] & 0x80))
		text.n--;
	return !text.n;
}

const char *spelling_composed(const char *text, struct arena *arena)
{
	OWNED(mem) char *composed = is_ascii(bytes_of(text)) ? NULL : (char *)utf8proc_NFC((const uint8_t *)text);

	return composed ? arena_text(arena, composed) : text;
}

static const char *name_in(const char *folder, const char *name, struct arena *arena)
{
	if (is_ascii(bytes_of(name)) || file_info(path_join(folder, name, arena)).kind != FILE_MISSING)
		return name;

	const char *wanted = spelling_composed(name, arena);
	struct strs names = folder_names(folder, arena);

	strs_sort(names);
	FOR_EACH (each, names)
		if (str_eq(spelling_composed(*each, arena), wanted))
			return *each;
	return name;
}

void spelling_find(struct work *work)
{
	struct arena *arena = work->arena;

	if (is_ascii(bytes_of(work->path)) || file_info(work->path).kind != FILE_MISSING)
		return;

	const char *found = arena_copy(arena, work->path, path_root_length(work->path));
	struct strs names = strs_split(work->path + strlen(found), "/", arena);

	FOR_EACH (name, names)
		found = path_join(found, name_in(found, *name, arena), arena);

	/* Hands has judged the path as it was spelled, and has not seen where a link on this one leads. */
	const char *real = path_resolve(NULL, found, arena, IGNORED);

	if (real && (str_eq(real, found) || path_within(real, work->folder)))
		work->path = real;
}
