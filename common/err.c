#include "common/err.h"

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
bool err_set(struct err *err, enum err_code code, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	buf_truncate(&text, text_cut(buf_bytes(&text), sizeof(err->text) - 1));
	err->code = code;
	memcpy(err->text, text.at, text.n + 1);
	return false;
}

bool err_context(struct err *err, const char *fmt, ...)
{
	OWNED(buf) struct buf context = {0};

	BUF_ADD_FORMATTED(&context, fmt);
	buf_truncate(&context, text_cut(buf_bytes(&context), sizeof(err->text) / 2));
	return err_set(err, err->code, "%s: %s", context.at, err->text);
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
