#include "common/buf.h"

#include <stdio.h>

char *buf_reserve(struct buf *buf, size_t n)
{
	if (n > SIZE_MAX / 4 - buf->n)
		return xchecked(NULL);
	if (!buf->at || buf->n + n >= buf->room) {
		size_t doubled = buf->room ? buf->room * 2 : 128;

		buf->room = buf->n + n < doubled ? doubled : buf->n + n + 1;
		buf->at = xgrow(buf->at, buf->room, 1);
		buf->at[buf->n] = '\0';
	}
	return buf->at + buf->n;
}

void buf_commit(struct buf *buf, size_t n)
{
	if (n >= buf->room - buf->n)
		die("a buffer was filled past its reservation");
	buf->n += n;
	buf->at[buf->n] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t n)
{
	char *end = buf_reserve(buf, n);

	if (n)
		memcpy(end, data, n);
	buf_commit(buf, n);
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_end_line(struct buf *buf)
{
	if (buf->n && buf->at[buf->n - 1] != '\n')
		buf_puts(buf, "\n");
}

void buf_vprintf(struct buf *buf, const char *fmt, va_list args)
{
	char *end = buf_reserve(buf, 64);
	size_t room = buf->room - buf->n;
	va_list again;

	va_copy(again, args);
	int n = vsnprintf(end, room, fmt, args);
	if (n < 0)
		die("cannot format \"%s\"", fmt);
	if ((size_t)n >= room)
		vsnprintf(buf_reserve(buf, (size_t)n), (size_t)n + 1, fmt, again);
	va_end(again);
	buf_commit(buf, (size_t)n);
}

void buf_printf(struct buf *buf, const char *fmt, ...)
{
	BUF_ADD_FORMATTED(buf, fmt);
}

void buf_drop(struct buf *buf, size_t n)
{
	if (n >= buf->n) {
		buf_truncate(buf, 0);
	} else if (n) {
		buf->n -= n;
		memmove(buf->at, buf->at + n, buf->n + 1);
	}
}

void buf_truncate(struct buf *buf, size_t n)
{
	if (n < buf->n) {
		buf->n = n;
		buf->at[n] = '\0';
	}
}

void buf_release(struct buf *buf)
{
	free(buf->at);
	*buf = (struct buf){0};
}
