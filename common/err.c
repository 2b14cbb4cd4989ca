#include "common/err.h"

#include <stdio.h>

#include "common/buf.h"
#include "common/text.h"

static const char *const names[] = {
        [ERR_FAILED] = "failed",   [ERR_INVALID] = "invalid",     [ERR_NOT_FOUND] = "not_found",
        [ERR_DENIED] = "denied",   [ERR_UNASKED] = "unasked",     [ERR_LIMIT] = "limit",
        [ERR_TIMEOUT] = "timeout", [ERR_CANCELLED] = "cancelled", [ERR_CLOSED] = "closed",
        [ERR_BUSY] = "busy",       [ERR_CONFLICT] = "conflict",   [ERR_UNAVAILABLE] = "unavailable",
        [ERR_CONFIG] = "config",   [ERR_GRANT] = "grant",
};

/* Formats aside first, since an argument may be the error's own text. */
static PRINTF(4, 0) void store(struct err *err, enum err_code code, const char *cause, const char *fmt, va_list args)
{
	OWNED(buf) struct buf text = {0};

	buf_vprintf(&text, fmt, args);
	if (cause) {
		buf_truncate(&text, text_cut(buf_bytes(&text), sizeof(err->text) / 2));
		buf_printf(&text, ": %s", cause);
	}
	buf_truncate(&text, text_cut(buf_bytes(&text), sizeof(err->text) - 1));
	err->code = code;
	memcpy(err->text, text.at, text.n + 1);
}

bool err_set(struct err *err, enum err_code code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	store(err, code, NULL, fmt, args);
	va_end(args);
	return false;
}

bool err_context(struct err *err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	store(err, err->code, err->text, fmt, args);
	va_end(args);
	return false;
}

const char *err_code_name(enum err_code code)
{
	return names[code];
}

enum err_code err_code_named(const char *name)
{
	for (size_t code = 0; code < countof(names); code++)
		if (str_eq(names[code], name))
			return (enum err_code)code;
	return ERR_FAILED;
}
