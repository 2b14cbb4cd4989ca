#include "common/os/os.h"

#include "common/buf.h"

bool err_system(struct err *err, const char *fmt, ...)
{
	char cause[256];
	enum err_code code = os_last_error(cause, sizeof(cause));
	OWNED(buf) struct buf context = {0};

	BUF_ADD_FORMATTED(&context, fmt);
	err_set(err, code, "%s", cause);
	return err_context(err, "%s", context.at);
}

int64_t clock_ms(void)
{
	return clock_us() / 1000;
}
