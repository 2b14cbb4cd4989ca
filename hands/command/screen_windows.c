#include "hands/sandbox/win32.h"

#include "hands/command/request.h"
#include "hands/session/events.h"

bool request_screen(const struct request *request, struct strs argv, struct bytes input, struct err *err)
{
	struct session *session = request->caller.session;
	enum screening screening = scanner_screen(&session->hands->sandbox->scanner, argv, input, request->exec.cwd,
	                                          request->caller.authority->request.env, err);

	if (screening == SCREENING_UNAVAILABLE && events_is_news(session, "unscanned"))
		events_warn(session, "unscanned", err->text, err->text);
	return screening != SCREENING_DETECTED;
}
