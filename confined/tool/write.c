/* write and edit. A file is changed in place, which keeps its mode, owner, attributes and hard
 * links, and needs no right to its folder. */
#include "common/os/encoding.h"
#include "common/text.h"
#include "confined/tool/replace.h"
#include "confined/tool/stamp.h"
#include "confined/tool/user_files.h"
#include "rules/lists.h"

#define CHANGED_MAX (64 * MIB)

static bool put(os_handle file, struct bytes contents, size_t from, size_t to, struct err *err)
{
	return from >= to || (file_seek(file, (int64_t)from, err) &&
	                      handle_write(file, (struct bytes){contents.at + from, to - from}, err));
}

/* The file grows before any of it is overwritten, so a full disk is met while all is still there. */
static bool overwrite(const char *path, struct bytes before, struct bytes after, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	size_t alike = 0, shared = before.n < after.n ? before.n : after.n;

	while (alike < shared && before.at[alike] == after.at[alike])
		alike++;
	if (alike == before.n && alike == after.n)
		return true;
	if (!fs_open_to_change(path, false, &file, err))
		return false;

	bool grown = put(file, after, shared, after.n, err);

	if (grown && put(file, after, alike, shared, err) &&
	    (after.n >= before.n || file_truncate(file, (int64_t)after.n, err)))
		return true;

	OWNED(buf) struct buf now = {0};

	file_truncate(file, (int64_t)before.n, IGNORED);
	put(file, before, alike, grown ? shared : alike, IGNORED);

	bool intact = file_read(path, CHANGED_MAX, &now, IGNORED) && bytes_eq(buf_bytes(&now), before);

	return err_context(err, intact ? "%s is unchanged" : "%s is half written, and `waldo undo` restores it", path);
}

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

static bool load(struct work *work, struct stamp *stamp, struct buf *contents, struct err *err)
{
	if (!work_expect_file(work, err))
		return false;
	if (file_read(work->path, CHANGED_MAX, contents, err))
		return stamp_check(stamp, work, contents, err);
	return err->code == ERR_LIMIT && err_set(err, ERR_LIMIT, "%s; change it with `shell`", err->text);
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

static bool is_ascii(struct bytes text)
{
	while (text.n && !(text.at[text.n - 1] & 0x80))
		text.n--;
	return !text.n;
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
		return encoding.charset == CHARSET_BINARY &&
		       err_set(err, ERR_CONFLICT,
		               "%s exists and is not text, so nothing was written; to replace it, remove it first",
		               shown);
	return !text_find(work->request->content, bytes_of("\xef\xbf\xbd")) || !is_garbled(before) ||
	       err_set(err, ERR_INVALID,
	               "\xef\xbf\xbd stands for bytes of %s that you are not shown, and would replace them, so nothing "
	               "was written; use `edit` around them, or convert the file with iconv",
	               shown);
}

static bool replace_file(struct work *work, struct stamp *stamp, struct buf *before, struct buf *after, struct err *err)
{
	return load(work, stamp, before, err) && replace_whole(buf_bytes(before), work->request->content, after, err) &&
	       may_replace(work, stamp, buf_bytes(before), buf_bytes(after), err) &&
	       overwrite(work->path, buf_bytes(before), buf_bytes(after), err);
}

bool tool_write(struct work *work, struct err *err)
{
	OWNED(stamp) struct stamp stamp = {NO_HANDLE};
	OWNED(buf) struct buf before = {0}, after = {0};
	struct bytes content = work->request->content;

	if (!stamp_hold(&stamp, work, err))
		return false;

	bool fresh = file_info(work->path).kind == FILE_MISSING;

	if (fresh)
		buf_add(&after, content.at, content.n);
	if (fresh ? !create(work, content, err) : !replace_file(work, &stamp, &before, &after, err))
		return false;
	stamp_renew(&stamp, work, &after, true);
	buf_printf(&work->text, "%s %s (%s)\n", fresh ? "created" : "wrote", work_shown(work, work->path),
	           work_size(work, (int64_t)after.n));
	if (!bytes_eq(content, buf_bytes(&after)))
		work_remark(work, "it keeps its encoding and line ends; to change those, remove it first");
	if (is_garbled(buf_bytes(&before)) && !is_garbled(buf_bytes(&after)))
		work_remark(work, "it had bytes that were not %s, and those are gone; `edit` keeps them",
		            charset_name(encoding_of(buf_bytes(&before)).charset));
	return true;
}

bool tool_edit(struct work *work, struct err *err)
{
	OWNED(stamp) struct stamp stamp = {NO_HANDLE};
	OWNED(buf) struct buf before = {0}, after = {0};
	const struct replacement asked = {work->request->old, work->request->new, work->request->all};
	const char *shown = work_shown(work, work->path);
	struct replaced done;

	if (!stamp_hold(&stamp, work, err) || !load(work, &stamp, &before, err))
		return false;
	if (!replace_text(buf_bytes(&before), &asked, CHANGED_MAX, &after, &done, err))
		return err_context(err, "%s", shown);
	if (!overwrite(work->path, buf_bytes(&before), buf_bytes(&after), err))
		return false;
	stamp_renew(&stamp, work, &after, false);
	if (done.count == 1)
		buf_printf(&work->text, "edited %s at line %zu\n", shown, done.line);
	else
		buf_printf(&work->text, "edited %s in %zu places, the first at line %zu\n", shown, done.count,
		           done.line);
	if (!is_ascii(asked.new) && encoding_of(buf_bytes(&before)).charset == CHARSET_UTF8 &&
	    !text_valid(buf_bytes(&before)))
		work_remark(work,
		            "`new` was written as UTF-8, which the rest of the file is not; check that this is right");
	return true;
}
