/* What the parts of one turn share. */
#include "brain/session/session.h"

#include "common/text.h"

#define NO_LIMIT_SECONDS ((int64_t)20 * 24 * 60 * 60) /* in milliseconds, it still fits 32 bits */

void scope_notice(const struct scope *scope, const char *kind, const char *fmt, ...)
{
	OWNED(buf) struct buf raw = {0}, text = {0};

	BUF_ADD_FORMATTED(&raw, fmt);
	text_repair(&text, buf_bytes(&raw));
	call_emit(scope->call, MSG(notice, .kind = kind, .text = buf_text(&text)));
}

int64_t limit_ms(int64_t seconds)
{
	return 1000 * (seconds > 0 && seconds < NO_LIMIT_SECONDS ? seconds : NO_LIMIT_SECONDS);
}
