/* The event stream format of the HTML standard. */
#include "common/sse.h"

#include "common/text.h"

static bool dispatch(struct sse *sse, struct err *err)
{
	bool ok = true;

	if (sse->data.n > 0) {
		buf_truncate(&sse->data, sse->data.n - 1);
		struct sse_event event = {buf_text(&sse->name), buf_text(&sse->id), buf_bytes(&sse->data)};
		ok = sse->event(sse->arg, &event, err);
	}
	buf_truncate(&sse->data, 0);
	buf_truncate(&sse->name, 0);
	return ok;
}

/* Whether the line is the field `name`; if so, it is cut down to the value. */
static bool take_field(struct bytes *line, const char *name)
{
	size_t n = strlen(name);

	if (line->n < n || memcmp(line->at, name, n) != 0 || (line->n > n && line->at[n] != ':'))
		return false;
	if (line->n > n)
		n++;
	if (line->n > n && line->at[n] == ' ')
		n++;
	*line = (struct bytes){line->at + n, line->n - n};
	return true;
}

static void replace(struct buf *field, struct bytes value)
{
	buf_truncate(field, 0);
	buf_add(field, value.at, value.n);
}

static bool take_line(struct sse *sse, struct bytes line, struct err *err)
{
	if (line.n == 0)
		return dispatch(sse, err);
	if (sse->bare_lines || take_field(&line, "data")) {
		buf_add(&sse->data, line.at, line.n);
		buf_puts(&sse->data, "\n");
	} else if (take_field(&line, "event")) {
		replace(&sse->name, line);
	} else if (take_field(&line, "id")) {
		if (!memchr(line.at, 0, line.n))
			replace(&sse->id, line);
	} else if (take_field(&line, "retry") && line.n && strspn(line.at, "0123456789") == line.n) {
		sse->retry_ms = strtoll(line.at, NULL, 10);
	}
	return !sse->bare_lines || dispatch(sse, err);
}

static bool end_line(struct sse *sse, struct err *err)
{
	struct bytes line = buf_bytes(&sse->line);
	bool ok = take_line(sse, sse->begun ? line : bytes_less_bom(line), err);

	sse->begun = true;
	buf_truncate(&sse->line, 0);
	return ok;
}

bool sse_feed(struct sse *sse, struct bytes bytes, struct err *err)
{
	for (size_t start = 0, end; start < bytes.n; start = end + 1) {
		for (end = start; end < bytes.n && bytes.at[end] != '\n' && bytes.at[end] != '\r';)
			end++;

		bool rest_of_crlf = sse->after_cr && bytes.at[start] == '\n';

		sse->after_cr = end < bytes.n && bytes.at[end] == '\r';
		if (rest_of_crlf)
			continue;
		if (sse->data.n + sse->line.n + (end - start) > SSE_MAX_EVENT)
			return err_set(err, ERR_LIMIT, "the stream has an event of over %d MiB",
			               (int)(SSE_MAX_EVENT / MIB));
		buf_add(&sse->line, bytes.at + start, end - start);
		if (end < bytes.n && !end_line(sse, err))
			return false;
	}
	return true;
}

bool sse_finish(struct sse *sse, struct err *err)
{
	return end_line(sse, err) && dispatch(sse, err);
}

void sse_release(struct sse *sse)
{
	buf_release(&sse->line);
	buf_release(&sse->name);
	buf_release(&sse->id);
	buf_release(&sse->data);
}
