/* What every file needs: allocation that cannot fail, and visible ownership. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define WALDO_RELEASE "0.1.0"

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define countof(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))

#ifdef __MINGW32__
#define PRINTF(fmt, args) __attribute__((format(gnu_printf, fmt, args)))
#else
#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))
#endif

/* `OWNED(buf) struct buf b` calls buf_release(&b) when `b` goes out of scope. */
#define OWNED(kind) __attribute__((cleanup(kind##_release)))

/* For OWNED(mem): `slot` is the address of any pointer from malloc. */
void mem_release(void *slot);

_Noreturn void die(const char *fmt, ...) PRINTF(1, 2);

/* These abort when memory runs out. xalloc's memory is zeroed. */
void *xchecked(void *allocated) __attribute__((returns_nonnull));
void *xalloc(size_t size) __attribute__((returns_nonnull));
void *xgrow(void *array, size_t count, size_t each) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xformat(const char *fmt, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* Borrowed bytes, which may hold NULs. */
struct bytes {
	const char *at;
	size_t n;
};

/* A borrowed list of strings. One built by strs_add, or read from a frame, ends with a NULL too. */
struct strs {
	const char **at;
	size_t n;
};

#define STRS(...) ((struct strs){(const char *[]){__VA_ARGS__, NULL}, countof(((const char *[]){__VA_ARGS__}))})

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare `item`. */

/* Visits any `{at, n}` list by pointer. `list` is evaluated each time round, so name a variable. */
#define FOR_EACH(item, list) \
	for (__typeof__((list).at + 0) item = (list).at; (item) && (item) < (list).at + (list).n; (item)++)

/* For lists that are linked through `next`. The body of EACH_LINKED may unlink and free its own item. */
#define LINK(head, item) ((item)->next = (head), (head) = (item))
#define UNLINK(head, item) \
	for (__typeof__(&(head)) link_ = &(head); *link_; link_ = &(*link_)->next) \
		if (*link_ == (item)) { \
			*link_ = (item)->next; \
			break; \
		}
#define EACH_LINKED(item, head) \
	for (__typeof__((head) + 0) item = (head), item##_next; (item) && (item##_next = (item)->next, true); \
	     (item) = item##_next)

/* NOLINTEND(bugprone-macro-parentheses) */

static inline struct bytes bytes_of(const char *text)
{
	return (struct bytes){text, text ? strlen(text) : 0};
}

static inline bool bytes_eq(struct bytes a, struct bytes b)
{
	return a.n == b.n && (!a.n || memcmp(a.at, b.at, a.n) == 0);
}

/* -1, 0 or 1, as qsort wants it. */
static inline int order_of(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

/* Either may be NULL, which equals nothing. */
static inline bool str_eq(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

static inline bool str_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool str_empty(const char *text)
{
	return !text || !*text;
}

bool strs_has(struct strs list, const char *text);

/* The value of the last NAME=value entry for `name`, or NULL. */
const char *env_get(struct strs env, const char *name);

/* Writes `size - 1` random hexadecimal digits and a NUL. */
void random_hex(char *out, size_t size);
