/* write: a new file, or all of one that the model has seen. */
#include "common/os/encoding.h"
#include "common/text.h"
#include "confined/tool/change.h"
#include "confined/tool/notebook.h"
#include "confined/tool/replace.h"
#include "confined/tool/spelling.h"
#include "confined/tool/stamp.h"
#include "confined/tool/user_files.h"
#include "rules/lists.h"

static bool make_parents(const char *path, struct arena *arena, struct err *err)
{
	const char *parent = path_parent(path, arena);

	return !parent || file_info(parent).kind != FILE_MISSING ||
	       (make_parents(parent, arena, err) && fs_make_folder(parent, err));
}

static bool create(struct work *work, struct bytes contents, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;

	if (!make_parents(work->path, work->arena, err) || !fs_open_to_change(work->path, true, &file, err))
		return false;
	if (handle_write(file, contents, err))
		return true;
	handle_release(&file);
	file_remove(work->path, IGNORED);
	return err_context(err, "%s was not created", work->path);
}

/* Whether the model is shown U+FFFD for some of it, as for text in an older encoding, which nothing names. */
static bool is_garbled(struct bytes contents)
{
	OWNED(buf) struct buf text = {0}, shown = {0}, again = {0};
	struct encoding encoding = encoding_of(contents);

	encoding_decode_file(contents, &text);
	text_repair(&shown, buf_bytes(&text));
	buf_add(&again, contents.at, encoding.bom);
	encoding_encode(encoding.charset, buf_bytes(&shown), &again);
	return encoding.charset != CHARSET_BINARY && !bytes_eq(buf_bytes(&again), contents);
}

/* Some files are never shown whole, so reading them is no remedy. */
static bool explain_unseen(struct work *work, struct bytes contents, struct err *err)
{
	OWNED(json) json_t *notebook = notebook_named(work->path) ? notebook_parse(contents) : NULL;
	const char *shown = work_shown(work, work->path);

	if (notebook)
		return err_set(
		        err, ERR_CONFLICT,
		        "%s is a notebook, and `write` would drop outputs and metadata that you are not shown, so nothing was written; `edit` its cells, or remove it first",
		        shown);
	return encoding_of(contents).charset == CHARSET_BINARY &&
	       err_set(err, ERR_CONFLICT,
	               "%s exists and is not text, so nothing was written; to replace it, remove it first", shown);
}

/* Nothing is lost with a file that is empty, or that stays as it is. */
static bool may_replace(struct work *work, const struct stamp *stamp, struct bytes before, struct bytes after,
                        struct err *err)
{
	const char *shown = work_shown(work, work->path);
	struct encoding encoding = encoding_of(before);

	if (before.n == encoding.bom || bytes_eq(before, after))
		return true;
	if (!stamp_expect_whole(stamp, work, err))
		return explain_unseen(work, before, err);
	return !text_find(work->request->content, bytes_of("\xef\xbf\xbd")) || !is_garbled(before) ||
	       err_set(err, ERR_INVALID,
	               "\xef\xbf\xbd stands for bytes of %s that you are not shown, and would replace them, so nothing "
	               "was written; use `edit` around them, or convert the file with iconv",
	               shown);
}

static bool replace_file(struct work *work, struct stamp *stamp, struct buf *before, struct buf *after, struct err *err)
{
	if (!change_load(work, before, err))
		return false;
	if (stamp_is_stale(stamp, work, before))
		return err_set(err, ERR_CONFLICT,
		               "%s has changed since you read it, so nothing was written; read it again first",
		               work_shown(work, work->path));
	return replace_whole(buf_bytes(before), work->request->content, after, err) &&
	       may_replace(work, stamp, buf_bytes(before), buf_bytes(after), err) &&
	       change_overwrite(work->path, buf_bytes(before), buf_bytes(after), err);
}

bool tool_write(struct work *work, struct err *err)
{
	OWNED(stamp) struct stamp stamp = {NO_HANDLE, NO_HANDLE};
	OWNED(buf) struct buf before = {0}, after = {0};
	struct bytes content = work->request->content;

	if (notebook_named(work->path) && str_starts(content.at ?: "", "[cell"))
		return err_set(
		        err, ERR_INVALID,
		        "a notebook is stored as JSON, so nothing was written; `edit` changes and adds cells as `read` shows them");
	spelling_find(work);
	if (!stamp_hold(&stamp, work, err))
		return false;

	bool fresh = file_info(work->path).kind == FILE_MISSING;

	if (fresh)
		buf_add(&after, content.at, content.n);
	if (fresh ? !create(work, content, err) : !replace_file(work, &stamp, &before, &after, err))
		return false;
	stamp_renew(&stamp, work, &after, true);
	change_describe(work, buf_bytes(&before), buf_bytes(&after));
	buf_printf(&work->text, "%s %s (%s)\n", fresh ? "created" : "wrote", work_shown(work, work->path),
	           work_size(work, (int64_t)after.n));
	if (!bytes_eq(content, buf_bytes(&after)))
		work_remark(work, "it keeps its encoding and line ends; to change those, remove it first");
	if (is_garbled(buf_bytes(&before)) && !is_garbled(buf_bytes(&after)))
		work_remark(work, "it had bytes that were not %s, and those are gone; `edit` keeps them",
		            charset_name(encoding_of(buf_bytes(&before)).charset));
	return true;
}
