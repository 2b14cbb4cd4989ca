#include "common/base.h"

#include <sodium.h>
#include <stdio.h>

#include "common/buf.h"

void mem_release(void *slot)
{
	void **pointer = slot;

	free(*pointer);
	*pointer = NULL;
}

void die(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	fputs("waldo: ", stderr);
	vfprintf(stderr, fmt, args);
	fputc('\n', stderr);
	va_end(args);
	abort();
}

void *xchecked(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

void *xalloc(size_t size)
{
	return xchecked(calloc(1, size ? size : 1));
}

void *xgrow(void *array, size_t count, size_t each)
{
	size_t size;

	if (__builtin_mul_overflow(count, each, &size))
		return xchecked(NULL);
	return xchecked(realloc(array, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return xchecked(strdup(text));
}

char *xformat(const char *fmt, ...)
{
	struct buf out = {0};

	BUF_ADD_FORMATTED(&out, fmt);
	return out.at;
}

bool strs_has(struct strs list, const char *text)
{
	FOR_EACH (item, list)
		if (str_eq(*item, text))
			return true;
	return false;
}

const char *env_get(struct strs env, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = env.n; i-- > 0;)
		if (strncmp(env.at[i], name, length) == 0 && env.at[i][length] == '=')
			return env.at[i] + length + 1;
	return NULL;
}

void random_hex(char *out, size_t size)
{
	randombytes_buf(out, size);
	for (size_t i = 0; i < size; i++)
		out[i] = "0123456789abcdef"[out[i] & 15];
	out[size - 1] = '\0';
}
