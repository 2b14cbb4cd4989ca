#include "common/os/log.h"

#include <time.h>

#include "common/os/os.h"
#include "common/text.h"

void log_line(const char *process, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0}, line = {0};
	char stamp[32];

	BUF_ADD_FORMATTED(&text, fmt);
	strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", gmtime(&(time_t){time(NULL)}));
	buf_printf(&line, "%s %s: ", stamp, process);
	text_visible_line(&line, buf_bytes(&text));
	buf_puts(&line, "\n");
	handle_write(os_stdio(OS_STDERR), buf_bytes(&line), IGNORED);
}
