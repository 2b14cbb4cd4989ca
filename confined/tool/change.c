#include "confined/tool/change.h"

#include "confined/tool/notebook.h"
#include "confined/tool/shown.h"
#include "confined/tool/user_files.h"
#include "journal/diff/compare.h"

#define DIFF_MAX (64 * KIB)

bool change_load(struct work *work, struct buf *contents, struct err *err)
{
	return work_expect_file(work, err) &&
	       (file_read(work->path, CHANGED_MAX, contents, err) ||
	        (err->code == ERR_LIMIT && err_set(err, ERR_LIMIT, "%s; change it with `shell`", err->text)));
}

static bool put(os_handle file, struct bytes contents, size_t from, size_t to, struct err *err)
{
	return from >= to || (file_seek(file, (int64_t)from, err) &&
	                      handle_write(file, (struct bytes){contents.at + from, to - from}, err));
}

/* The file grows before any of it is overwritten, so a full disk is met while all is still there. */
bool change_overwrite(const char *path, struct bytes before, struct bytes after, struct err *err)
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

/* Hands can mask a secret only if it sees all of it, so no line is cut. */
static struct bytes first_lines(struct bytes diff, struct arena *arena)
{
	size_t kept = 0, more = 0;

	for (struct bytes rest = diff, line; shown_next_line(&rest, &line);) {
		more += more || kept + line.n > DIFF_MAX;
		kept += more ? 0 : line.n;
	}
	return more ? bytes_of(arena_format(arena, "%.*s\\ and %zu more lines, not shown\n", (int)kept, diff.at, more))
	            : arena_bytes(arena, diff);
}

/* A new cell gives all after it new numbers, which is no change. */
static void drop_cell_numbers(struct buf *text)
{
	OWNED(buf) struct buf numbered = *text;

	*text = (struct buf){0};
	for (struct bytes rest = buf_bytes(&numbered), line; shown_next_line(&rest, &line);) {
		struct heading heading = notebook_heading(line);

		if (heading.type && !heading.start)
			buf_printf(text, "[cell: %s]\n", heading.type);
		else
			buf_add(text, line.at, line.n);
	}
}

/* A hunk may begin in the middle of a key, so each side is masked as a whole. The lines are compared as they are, or
 * a key would show as new once its first line was changed. */
void change_describe(struct work *work, struct bytes before, struct bytes after)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf diff = {0};
	const struct bytes sides[] = {before, after};
	struct text_lines real[2], masked[2];

	for (size_t i = 0; i < countof(sides); i++) {
		OWNED(buf) struct buf text = {0}, safe = {0};

		if (encoding_of(sides[i]).charset == CHARSET_BINARY)
			return;
		shown_text(work->path, sides[i], &text);
		shown_masked(buf_bytes(&text), &safe);
		if (notebook_named(work->path))
			drop_cell_numbers(&text);
		masked[i] = real[i] = split_lines(arena_bytes(&arena, buf_bytes(&text)), CHARSET_UTF8, false, &arena);
		if (!bytes_eq(buf_bytes(&text), buf_bytes(&safe)))
			masked[i] = split_lines(arena_bytes(&arena, buf_bytes(&safe)), CHARSET_UTF8, false, &arena);
	}
	unified_add(&masked[0], &masked[1], compare_lines(&real[0], &real[1], &arena), &diff);
	work->diff = first_lines(buf_bytes(&diff), work->arena);
}
