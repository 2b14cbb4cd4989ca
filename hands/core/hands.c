#include "hands/core/hands.h"

#include <sodium.h>

#include "hands/core/watch.h"

void hands_settle(struct hands *hands)
{
	if (hands->stopping && !hands->sessions)
		loop_stop(hands->loop);
}

bool hands_note(struct hands *hands, const char *session, const char *action, const char *detail, struct err *err)
{
	watch_tell(hands);
	return audit_write(hands->audit, MSG(audit_note, .session = session, .action = action, .detail = detail), err);
}

bool token_matches(const char *expected, const char *given)
{
	return *expected && given && strlen(given) == TOKEN_LENGTH && sodium_memcmp(expected, given, TOKEN_LENGTH) == 0;
}
