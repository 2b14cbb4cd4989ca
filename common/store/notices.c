#include "common/store/notices.h"

#include "common/os/file.h"
#include "common/text.h"

#define FILE_MAX_BYTES MIB

void notices_leave(const char *folder, const char *fmt, ...)
{
	OWNED(mem) char *path = xformat("%s/notices", folder);
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(buf) struct buf text = {0}, line = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	text_visible_line(&line, buf_bytes(&text));
	buf_puts(&line, "\n");
	if (file_info(path).size + (int64_t)line.n <= FILE_MAX_BYTES && file_open(path, FILE_APPEND, &file, IGNORED))
		handle_write(file, buf_bytes(&line), IGNORED);
}

void notices_take(const char *folder, struct arena *arena, struct strs *notices)
{
	OWNED(mem) char *path = xformat("%s/notices", folder);
	OWNED(buf) struct buf text = {0};
	OWNED(handle) os_handle file = NO_HANDLE;
	struct file_info info = file_info(path);

	/* The file stays, since a confined process may have the right to that file alone. */
	if (info.kind != FILE_REGULAR || !info.size || !file_read(path, FILE_MAX_BYTES, &text, IGNORED) ||
	    !file_open(path, FILE_UPDATE, &file, IGNORED) || !file_truncate(file, 0, IGNORED))
		return;
	for (const char *line = buf_text(&text), *end; (end = strchr(line, '\n')); line = end + 1) {
		const char *notice = arena_copy(arena, line, (size_t)(end - line));

		if (!strs_has(*notices, notice))
			strs_add(arena, notices, notice);
	}
}

const char *damaged_path(const char *path, struct arena *arena)
{
	for (int n = 1;; n++) {
		const char *aside = arena_format(arena, "%s" DAMAGED_MARK "%d", path, n);

		if (file_info(aside).kind == FILE_MISSING)
			return aside;
	}
}
