/* list: what is in a folder, or with a glob what matches at any depth. */
#include "common/os/paths.h"
#include "common/text.h"
#include "confined/tool/walk.h"

struct listing {
	size_t shown, more;
};

static void describe(struct work *work, const char *path, enum file_kind kind)
{
	OWNED(arena) struct arena arena = {0};
	struct err loops;
	const char *target = kind == FILE_LINK ? path_resolve(NULL, path, &arena, &loops) : NULL;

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
	struct listing *listing = walk->arg;
	struct work *work = walk->work;
	size_t before = work->text.n;

	if (!listing->more)
		describe(work, path, kind);
	if (listing->more || work->text.n > work->room) {
		buf_truncate(&work->text, before);
		listing->more++;
	} else {
		listing->shown++;
	}
}

bool tool_list(struct work *work, struct err *err)
{
	struct listing listing = {0};
	struct walk walk = {work, add_entry, &listing, str_empty(work->request->glob)};

	if (!walk_run(&walk, err))
		return false;
	if (listing.more)
		work_remark(work, "and %zu more; narrow `path` or `glob` to see them", listing.more);
	else if (!listing.shown)
		work_remark(work, walk.shallow ? "the folder is empty" : "nothing matches");
	walk_remark(&walk);
	return true;
}
