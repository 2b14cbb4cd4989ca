#include "common/os/os.h"

#include "common/buf.h"

bool err_system(struct err *err, const char *fmt, ...)
{
	char cause[256];
	enum err_code code = os_last_error(cause, sizeof(cause));
	OWNED(buf) struct buf context = {0};
	va_list args;

	va_start(args, fmt);
	buf_vprintf(&context, fmt, args);
	va_end(args);
	err_set(err, code, "%s", cause);
	return err_context(err, "%s", context.at);
}
