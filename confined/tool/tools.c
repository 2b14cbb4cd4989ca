#include "confined/tool/tools.h"

#include "common/os/file.h"
#include "common/os/paths.h"
#include "common/text.h"
#include "rules/lists.h"

const char *work_shown(const struct work *work, const char *path)
{
	if (!path_within(path, work->folder))
		return path;
	path += strlen(work->folder);
	return *path ? path + (*path == '/') : ".";
}

static const char *near_miss(struct work *work)
{
	const char *parent = path_parent(work->path, work->arena) ?: work->path;
	const char *closest = text_closest(path_name(work->path), folder_names(parent, work->arena));

	if (closest)
		return work_shown(work, path_join(parent, closest, work->arena));

	const char *here = path_join(work->folder, path_name(work->path), work->arena);

	return file_info(here).kind == FILE_MISSING ? NULL : work_shown(work, here);
}

bool work_expect_path(struct work *work, struct err *err)
{
	if (file_info(work->path).kind != FILE_MISSING)
		return true;
	err_system(err, "cannot find %s", work_shown(work, work->path));
	if (err->code != ERR_NOT_FOUND)
		return false;

	const char *meant = near_miss(work);

	if (meant)
		return err_set(err, ERR_NOT_FOUND, "%s; did you mean %s?", err->text, meant);
	return err_set(err, ERR_NOT_FOUND, "%s; to look for it, call `list` with the glob **/%s", err->text,
	               path_name(work->path));
}

bool work_expect_file(struct work *work, struct err *err)
{
	const char *shown = work_shown(work, work->path);

	if (str_empty(work->request->path))
		return err_set(err, ERR_INVALID, "`path` is missing");
	switch (file_info(work->path).kind) {
	case FILE_REGULAR:
		return true;
	case FILE_MISSING:
		return work_expect_path(work, err);
	case FILE_FOLDER:
		return err_set(err, ERR_INVALID, "%s is a folder; `list` shows what is in it", shown);
	default:
		return err_set(err, ERR_INVALID, "%s is a device, pipe or socket, not a file; use `shell`", shown);
	}
}

void work_remark(struct work *work, const char *fmt, ...)
{
	buf_end_line(&work->text);
	buf_puts(&work->text, "[");
	BUF_ADD_FORMATTED(&work->text, fmt);
	buf_puts(&work->text, "]\n");
}

const char *work_size(struct work *work, int64_t size)
{
	OWNED(buf) struct buf text = {0};

	text_size(&text, size);
	return arena_text(work->arena, text.at);
}
