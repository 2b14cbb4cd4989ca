/* What the parts of one turn share. */
#include "brain/session/session.h"

#include "common/text.h"

#define NO_LIMIT_SECONDS ((int64_t)20 * 24 * 60 * 60) /* in milliseconds, it still fits 32 bits */

void scope_notice(const struct scope *scope, const char *kind, const char *fmt, ...)
{
	OWNED(buf) struct buf raw = {0}, text = {0};

	if (scope->agent.task) {
		buf_printf(&raw, "%s: ", scope->agent.task);
		if (str_eq(kind, "retry") || str_eq(kind, "fallback"))
			kind = "warning"; /* those would void its parent's text */
	}
	BUF_ADD_FORMATTED(&raw, fmt);
	text_repair(&text, buf_bytes(&raw));
	call_emit(scope->call, MSG(notice, .kind = kind, .text = buf_text(&text)));
}

void scope_tell_denials(const struct scope *scope, const char *job, struct denial_list denials)
{
	OWNED(buf) struct buf more = {0};

	if (denials.n > 1)
		buf_printf(&more, ", and %zu more", denials.n - 1);
	if (denials.n)
		scope_notice(scope, "warning", "The sandbox denied %s: %s %s%s", job, cap_kind_name(denials.at->kind),
		             denials.at->target ?: "", buf_text(&more));
}

int64_t limit_ms(int64_t seconds)
{
	return 1000 * (seconds > 0 && seconds < NO_LIMIT_SECONDS ? seconds : NO_LIMIT_SECONDS);
}
