/* A growing buffer. `{0}` is empty; once written to, a NUL follows the contents. */
#pragma once

#include "common/base.h"

struct buf {
	char *at;
	size_t n, room;
};

void buf_add(struct buf *buf, const void *data, size_t n);
void buf_puts(struct buf *buf, const char *text);
void buf_end_line(struct buf *buf); /* unless it is empty, or ends with one */
void buf_printf(struct buf *buf, const char *fmt, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *fmt, va_list args) PRINTF(2, 0);

/* In a function that ends with `fmt, ...`: appends what those come to. */
#define BUF_ADD_FORMATTED(buf, fmt) \
	do { \
		va_list args_; \
		va_start(args_, fmt); \
		buf_vprintf(buf, fmt, args_); \
		va_end(args_); \
	} while (0)

/* Makes room for `n` more bytes and returns it; buf_commit then counts those that were filled. */
char *buf_reserve(struct buf *buf, size_t n);
void buf_commit(struct buf *buf, size_t n);

void buf_drop(struct buf *buf, size_t n);     /* removes the first n bytes */
void buf_truncate(struct buf *buf, size_t n); /* keeps the first n bytes */
void buf_release(struct buf *buf);

/* Never NULL. */
static inline const char *buf_text(const struct buf *buf)
{
	return buf->at ? buf->at : "";
}

static inline struct bytes buf_bytes(const struct buf *buf)
{
	return (struct bytes){buf_text(buf), buf->n};
}
