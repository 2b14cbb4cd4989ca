/* list: what is in a folder, or with a glob what matches at any depth. */
#include "common/os/paths.h"
#include "common/text.h"
#include "confined/tool/spelling.h"
#include "confined/tool/walk.h"

static void describe(struct work *work, const char *path, enum file_kind kind)
{
	OWNED(arena) struct arena arena = {0};
	const char *target = kind == FILE_LINK ? path_resolve(NULL, path, &arena, IGNORED) : NULL;

	text_visible_line(&work->text, bytes_of(work_shown(work, path)));
	if (kind == FILE_REGULAR) {
		buf_puts(&work->text, "\t");
		text_size(&work->text, file_info(path).size);
	} else if (kind == FILE_LINK) {
		buf_puts(&work->text, "\t-> ");
		text_visible_line(&work->text, bytes_of(target ? work_shown(work, target) : "itself"));
	} else {
		buf_puts(&work->text, kind == FILE_FOLDER ? "/" : "\tspecial");
	}
	buf_puts(&work->text, "\n");
}

static void add_entry(struct walk *walk, const char *path, enum file_kind kind)
{
	size_t *more = walk->arg;
	struct work *work = walk->work;
	size_t before = work->text.n;

	if (!*more)
		describe(work, path, kind);
	if (*more || work->text.n > work->room) {
		buf_truncate(&work->text, before);
		++*more;
	}
}

bool tool_list(struct work *work, struct err *err)
{
	size_t more = 0;
	OWNED(walk) struct walk walk = {work, add_entry, &more, str_empty(work->request->glob)};

	spelling_find(work);
	if (!walk_run(&walk, err))
		return false;
	if (more)
		work_remark(work, "and %zu more; narrow `path` or `glob` to see them", more);
	else if (!work->text.n && !(walk.shallow && (walk.ignored.n || walk.more_ignored)))
		work_remark(work, walk.shallow ? "the folder is empty" : "nothing matches");
	walk_remark_ignored(&walk);
	walk_remark(&walk);
	return true;
}
