#include "cli/chat/complete.h"

#include "common/os/file.h"
#include "common/os/paths.h"
#include "common/text.h"

#define CHOICES_SHOWN 60

static bool is_safe(const char *name)
{
	OWNED(buf) struct buf safe = {0};

	text_visible_line(&safe, bytes_of(name));
	return str_eq(buf_text(&safe), name);
}

static struct strs matching(struct strs names, const char *start, struct arena *arena)
{
	struct strs matches = {0};

	FOR_EACH (name, names)
		if (str_starts(*name, start) && (**name != '.' || *start) && is_safe(*name))
			strs_add(arena, &matches, *name);
	strs_sort(matches);
	return matches;
}

static const char *ending(const char *folder, const char *name, struct arena *arena)
{
	struct err err;
	const char *path = folder ? path_resolve(folder, name, arena, &err) : NULL;

	return path && file_info(path).kind == FILE_FOLDER ? "/" : " ";
}

static void apply(struct editor *editor, size_t from, struct strs matches, const char *folder, struct arena *arena,
                  struct buf *choices)
{
	if (!matches.n)
		return;

	const char *first = matches.at[0], *last = matches.at[matches.n - 1];
	size_t shared = 0;

	while (first[shared] && first[shared] == last[shared])
		shared++;
	editor_replace(editor, from, (struct bytes){first, text_cut(bytes_of(first), shared)});
	if (matches.n == 1) {
		editor_replace(editor, editor->cursor, bytes_of(ending(folder, first, arena)));
		return;
	}
	for (size_t i = 0; i < matches.n && i < CHOICES_SHOWN; i++)
		buf_printf(choices, "%s%s ", matches.at[i], ending(folder, matches.at[i], arena));
	if (matches.n > CHOICES_SHOWN)
		buf_printf(choices, "and %zu more", matches.n - CHOICES_SHOWN);
}

/* What follows the line's last @ that starts a word. It may hold spaces, as names do. */
static const char *mention(const char *text)
{
	for (const char *at = text + strlen(text); at > text && at[-1] != '\n'; at--)
		if (at[-1] == '@' && (at - 1 == text || strchr(" \t\n(\"'`", at[-2])))
			return at;
	return NULL;
}

void complete(struct editor *editor, const char *workspace, const char *home, struct strs commands, struct buf *choices)
{
	OWNED(arena) struct arena arena = {0};
	const char *typed = arena_copy(&arena, buf_text(&editor->text), editor->cursor), *path = mention(typed);
	struct strs names = {0};
	struct err err;

	if (!path) {
		if (*typed == '/')
			apply(editor, 0, matching(commands, typed, &arena), NULL, &arena, choices);
		return;
	}

	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const char *written = arena_copy(&arena, path, (size_t)(name - path));
	const char *folder = str_starts(written, "~/") ? path_resolve(home, written + 2, &arena, &err)
	                                               : path_resolve(workspace, written, &arena, &err);

	if (folder && folder_list(folder, &arena, &names, &err))
		apply(editor, (size_t)(name - typed), matching(names, name, &arena), folder, &arena, choices);
}
