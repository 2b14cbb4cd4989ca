#include "cli/terminal/print.h"

#include <float.h>

#include "common/text.h"

#define EXIT_BROKEN_PIPE 141

void print_or_exit(enum os_stdio to, struct bytes bytes, int status)
{
	struct err err;

	if (handle_write(os_stdio(to), bytes, &err) || to != OS_STDOUT)
		return;
	if (err.code == ERR_CLOSED)
		_Exit(EXIT_BROKEN_PIPE);

	OWNED(mem) char *message = xformat("waldo: stdout: %s\n", err.text);

	handle_write(os_stdio(OS_STDERR), bytes_of(message), &err);
	_Exit(status);
}

void print_bytes(enum os_stdio to, struct bytes bytes)
{
	print_or_exit(to, bytes, EXIT_FAILURE);
}

void print(enum os_stdio to, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	print_bytes(to, buf_bytes(&text));
}

/* JSON need not escape C1 controls or direction overrides, which a terminal would obey. */
char *json_line(json_t *json)
{
	size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG) |
	               (handle_is_terminal(os_stdio(OS_STDOUT)) ? JSON_ENSURE_ASCII : 0);
	OWNED(mem) char *text = xchecked(json_dumps(json, flags));

	json_decref(json);
	return xformat("%s\n", text);
}

void print_json(json_t *json)
{
	OWNED(mem) char *line = json_line(json);

	print_bytes(OS_STDOUT, bytes_of(line));
}

void complain(const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0}, safe = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	text_visible(&safe, buf_bytes(&text));
	print(OS_STDERR, "waldo: %s\n", buf_text(&safe));
}
