#include "confined/undo/patch.h"

#include <inttypes.h>

#include "common/os/charset.h"
#include "common/os/encoding.h"
#include "common/text.h"
#include "journal/diff/compare.h"

#define GIT_FILE 0100000
#define GIT_LINK 0120000

/* GNU patch makes or removes an empty file only if the header names git's hash of nothing. */
#define EMPTY_HASH "e69de29"

static bool needs_escape(unsigned char c, bool utf8)
{
	return c < ' ' || c == 0x7f || c == '"' || c == '\\' || (c > 0x7f && !utf8);
}

static void add_name(struct buf *out, const char *prefix, const char *name)
{
	bool utf8 = text_valid(bytes_of(name)), quoted = false;

	for (const char *c = name; *c; c++)
		quoted |= *c == ' ' || needs_escape((unsigned char)*c, utf8);
	buf_printf(out, "%s%s", quoted ? "\"" : "", prefix);
	for (const char *c = name; *c; c++)
		if (needs_escape((unsigned char)*c, utf8))
			buf_printf(out, "\\%03o", (unsigned char)*c);
		else
			buf_add(out, c, 1);
	buf_puts(out, quoted ? "\"" : "");
}

static void add_name_line(struct buf *out, const char *label, const char *prefix, const char *name)
{
	buf_puts(out, label);
	if (name)
		add_name(out, prefix, name);
	buf_puts(out, name ? "\n" : "/dev/null\n");
}

static void add_heading(struct buf *out, const char *from, const char *to)
{
	buf_puts(out, "diff --git ");
	add_name(out, "a/", from);
	add_name_line(out, " ", "b/", to);
}

static void add_rename(struct buf *out, const char *from, const char *to)
{
	add_name_line(out, "rename from ", "", from);
	add_name_line(out, "rename to ", "", to);
}

void patch_rename(const char *from, const char *to, struct buf *out)
{
	add_heading(out, from, to);
	add_rename(out, from, to);
}

static bool exists(const struct patch_side *side)
{
	return side->state.kind != FS_NONE;
}

static int64_t git_mode(const struct patch_side *side)
{
	return side->state.kind == FS_LINK ? GIT_LINK : GIT_FILE | (side->state.mode & 0777);
}

static bool is_text(const struct patch_side *side)
{
	return !exists(side) || (side->text.at && !memchr(side->text.at, '\0', side->text.n));
}

static bool same_text(const struct patch_side *a, const struct patch_side *b)
{
	return a->text.at && b->text.at && bytes_eq(a->text, b->text);
}

static void add_remark(struct buf *out, const char *what, const struct patch_side *before,
                       const struct patch_side *after)
{
	buf_printf(out, "%s ", what);
	add_name(out, "", exists(after) ? after->name : before->name);
	buf_puts(out, !exists(before) ? " added" : !exists(after) ? " removed" : " changed");
	for (int i = 0, shown = 0; i < 2; i++) {
		const struct patch_side *side = i ? after : before;

		if (side->state.kind == FS_FILE)
			buf_printf(out, "%s%" PRId64 " bytes", shown++ ? " -> " : ": ", side->state.size);
	}
	buf_puts(out, "\n");
}

static void add_modes(struct buf *out, const struct patch_side *before, const struct patch_side *after)
{
	if (!exists(before))
		buf_printf(out, "new file mode %" PRIo64 "\n%s", git_mode(after),
		           after->text.n ? "" : "index 0000000.." EMPTY_HASH "\n");
	else if (!exists(after))
		buf_printf(out, "deleted file mode %" PRIo64 "\n%s", git_mode(before),
		           before->text.n ? "" : "index " EMPTY_HASH "..0000000\n");
	else if (git_mode(before) != git_mode(after))
		buf_printf(out, "old mode %" PRIo64 "\nnew mode %" PRIo64 "\n", git_mode(before), git_mode(after));
}

static void add_text_patch(struct buf *out, const struct patch_side *before, const struct patch_side *after)
{
	bool renamed = exists(before) && exists(after) && !str_eq(before->name, after->name);
	bool same = same_text(before, after);

	if (same && !renamed && git_mode(before) == git_mode(after))
		return;
	add_heading(out, before->name, after->name);
	add_modes(out, before, after);
	if (renamed)
		add_rename(out, before->name, after->name);
	if (same || (!before->text.n && !after->text.n))
		return;
	add_name_line(out, "--- ", "a/", exists(before) ? before->name : NULL);
	add_name_line(out, "+++ ", "b/", exists(after) ? after->name : NULL);
	unified_hunks(before->text, after->text, out);
}

static bool decode(const struct patch_side *side, struct buf *out)
{
	struct encoding encoding = encoding_of(side->text);

	if (charset_is_utf16(encoding.charset))
		return charset_decode(charset_name(encoding.charset),
		                      (struct bytes){side->text.at + encoding.bom, side->text.n - encoding.bom}, out);
	if (is_text(side))
		buf_add(out, side->text.at, side->text.n);
	return is_text(side);
}

/* Neither program can apply a change to UTF-16, so that is shown in lines which both skip. */
static void add_decoded(struct buf *out, const struct patch_side *before, const struct patch_side *after)
{
	OWNED(buf) struct buf old = {0}, new = {0}, hunks = {0};

	if (!decode(before, &old) || !decode(after, &new))
		return;
	unified_hunks(buf_bytes(&old), buf_bytes(&new), &hunks);
	for (const char *line = buf_text(&hunks), *end; (end = strchr(line, '\n')); line = end + 1)
		buf_printf(out, "# %.*s\n", (int)(end - line), line);
}

/* Neither program can change a link in place, or move one. */
static bool needs_replacing(const struct patch_side *before, const struct patch_side *after)
{
	if (!exists(before) || !exists(after))
		return false;
	return before->state.kind != after->state.kind ||
	       (before->state.kind == FS_LINK && !(same_text(before, after) && str_eq(before->name, after->name)));
}

void patch_file(struct patch_side before, struct patch_side after, struct buf *out)
{
	enum fs_kind kind = exists(&after) ? after.state.kind : before.state.kind;

	if (needs_replacing(&before, &after)) {
		patch_file(before, (struct patch_side){before.name}, out);
		patch_file((struct patch_side){after.name}, after, out);
	} else if (kind != FS_FILE && kind != FS_LINK) {
		add_remark(out, kind == FS_FOLDER ? "Folder" : "Special file", &before, &after);
	} else if (same_text(&before, &after) || (is_text(&before) && is_text(&after))) {
		add_text_patch(out, &before, &after);
	} else {
		add_remark(out,
		           before.state.size > PATCH_MAX_BYTES || after.state.size > PATCH_MAX_BYTES ? "Large file"
		                                                                                     : "Binary file",
		           &before, &after);
		add_decoded(out, &before, &after);
	}
}
