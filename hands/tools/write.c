/* write and edit. A file is changed in place, which keeps its mode, owner, attributes and hard
 * links, and needs no right to its folder. */
#include "common/encoding.h"
#include "common/text.h"
#include "hands/audit/mask.h"
#include "hands/tools/fs.h"
#include "hands/tools/replace.h"
#include "hands/tools/stamp.h"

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
	size_t same = 0, shared = before.n < after.n ? before.n : after.n;
	struct err undoing;

	while (same < shared && before.at[same] == after.at[same])
		same++;
	if (same == before.n && same == after.n)
		return true;
	if (!fs_open_to_change(path, false, &file, err))
		return false;

	bool grown = put(file, after, shared, after.n, err);

	if (grown && put(file, after, same, shared, err) &&
	    (after.n >= before.n || file_truncate(file, (int64_t)after.n, err)))
		return true;

	OWNED(buf) struct buf now = {0};

	file_truncate(file, (int64_t)before.n, &undoing);
	put(file, before, same, grown ? shared : same, &undoing);

	bool intact = file_read(path, CHANGED_MAX, &now, &undoing) && now.n == before.n &&
	              memcmp(buf_text(&now), before.at, now.n) == 0;

	return err_context(err, intact ? "%s is unchanged" : "%s is half written, and `waldo undo` restores it", path);
}

static bool make_parents(const char *path, struct arena *arena, struct err *err)
{
	const char *slash = strrchr(path, '/');
	const char *parent = slash && slash > path ? arena_copy(arena, path, (size_t)(slash - path)) : NULL;

	return !parent || file_info(parent).kind != FILE_MISSING ||
	       (make_parents(parent, arena, err) && fs_make_folder(parent, err));
}

static bool create(struct work *work, struct bytes contents, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	struct err stays;

	if (!make_parents(work->path, work->arena, err) || !fs_open_to_change(work->path, true, &file, err))
		return false;
	if (handle_write(file, contents, err))
		return true;
	handle_release(&file);
	file_remove(work->path, &stays);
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

/* A model that writes back what it was shown would put the mask in place of the secret. */
static bool keeps_secrets(struct bytes before, struct bytes content, struct err *err)
{
	return !text_find(content, bytes_of(MASK_TEXT)) || text_find(before, bytes_of(MASK_TEXT)) ||
	       err_set(err, ERR_INVALID,
	               "`content` has %s for a value that you are not shown; use `edit` on the other lines", MASK_TEXT);
}

/* Text in an older encoding, which nothing names. */
static bool is_garbled(struct bytes contents)
{
	return encoding_of(contents).charset == CHARSET_UTF8 && !text_valid(contents);
}

static bool is_ascii(struct bytes text)
{
	while (text.n && !(text.at[text.n - 1] & 0x80))
		text.n--;
	return !text.n;
}

static void remark_on_form(struct work *work, struct bytes before, struct bytes after)
{
	struct encoding was = encoding_of(before);

	if (charset_is_utf16(was.charset) && text_valid(after))
		work_remark(work, "it was %s and is now UTF-8; `edit` keeps an encoding", charset_name(was.charset));
	else if (is_garbled(before) && text_valid(after))
		work_remark(work, "it had bytes that were not UTF-8, and those are gone; `edit` keeps them");
	else if (text_find(before, bytes_of("\r\n")) && !text_find(after, bytes_of("\r\n")) &&
	         text_find(after, bytes_of("\n")))
		work_remark(work, "it had CRLF line ends and now has LF; `edit` keeps line ends");
}

bool tool_write(struct work *work, struct err *err)
{
	OWNED(stamp) struct stamp stamp = {NO_HANDLE};
	OWNED(buf) struct buf before = {0}, after = {0};

	buf_add(&after, work->request->content.at, work->request->content.n);
	if (!stamp_hold(&stamp, work, err))
		return false;

	bool fresh = file_info(work->path).kind == FILE_MISSING;

	if (fresh ? !create(work, buf_bytes(&after), err)
	          : !load(work, &stamp, &before, err) || !keeps_secrets(buf_bytes(&before), buf_bytes(&after), err) ||
	                    !overwrite(work->path, buf_bytes(&before), buf_bytes(&after), err))
		return false;
	stamp_renew(&stamp, work, &after);
	buf_printf(&work->text, "%s %s (%s)\n", fresh ? "created" : "wrote", work_shown(work, work->path),
	           work_size(work, (int64_t)after.n));
	remark_on_form(work, buf_bytes(&before), buf_bytes(&after));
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
	stamp_renew(&stamp, work, &after);
	if (done.count == 1)
		buf_printf(&work->text, "edited %s at line %zu\n", shown, done.line);
	else
		buf_printf(&work->text, "edited %s in %zu places, the first at line %zu\n", shown, done.count,
		           done.line);
	if (!is_ascii(asked.new) && is_garbled(buf_bytes(&before)))
		work_remark(work,
		            "`new` was written as UTF-8, which the rest of the file is not; check that this is right");
	return true;
}
