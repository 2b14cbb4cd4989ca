/* Who may ask for what. The brain has no way to open, widen or approve anything. */
#include "common/os/log.h"
#include "hands/helpers/journal.h"
#include "hands/peer.h"
#include "hands/serve/serve.h"
#include "hands/session/events.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"

#define REFUSALS_LOGGED 20 /* for each connection, so that a flood cannot fill the disk */

static const struct route {
	const char *type;
	unsigned roles;
	route_fn *handle;
} routes[] = {
        /* clang-format off */
	{"hello",          PEER_NEW,               on_hello},

	{"exec",           PEER_USER | PEER_BRAIN, on_exec},
	{"tool",           PEER_USER | PEER_BRAIN, on_tool},
	{"job",            PEER_USER | PEER_BRAIN, on_job},
	{"input",          PEER_USER | PEER_BRAIN, on_input},
	{"ping",           PEER_USER | PEER_BRAIN, on_ping},

	{"dial",           PEER_BRAIN,             on_dial},
	{"plugins",        PEER_BRAIN,             on_plugins},

	{"session_open",   PEER_USER,              on_session_open},
	{"session_set",    PEER_USER,              on_session_set},
	{"session_close",  PEER_USER,              on_session_close},
	{"session_delete", PEER_USER,              on_session_delete},
	{"session_export", PEER_USER,              on_session_export},
	{"sessions",       PEER_USER,              on_sessions},
	{"subscribe",      PEER_USER,              on_subscribe},
	{"turn",           PEER_USER,              on_turn},
	{"turn_cancel",    PEER_USER,              on_turn_cancel},
	{"questions",      PEER_USER,              on_questions},
	{"answer",         PEER_USER,              on_answer},
	{"grants",         PEER_USER,              on_grants},
	{"grant_revoke",   PEER_USER,              on_grant_revoke},
	{"history",        PEER_USER,              on_journal_read},
	{"diff",           PEER_USER,              on_journal_read},
	{"snapshot",       PEER_USER,              on_journal_read},
	{"undo",           PEER_USER,              on_journal_change},
	{"redo",           PEER_USER,              on_journal_change},
	{"purge",          PEER_USER,              on_journal_change},
	{"prune",          PEER_USER,              on_journal_change},
	{"adopt",          PEER_USER,              on_adopt},
	{"status",         PEER_USER,              on_status},
	{"probe",          PEER_USER,              on_probe},
	{"stop",           PEER_USER,              on_stop},
        /* clang-format on */
};

void route_request(struct peer *peer, struct call *call)
{
	const char *type = call->frame.message.type;
	const struct route *route = routes;

	while (route < routes + countof(routes) && !str_eq(route->type, type))
		route++;
	if (route < routes + countof(routes) && (route->roles & peer->role)) {
		store_drop_if_damaged(peer->hands);
		audit_make_room(peer->hands->audit);
		route->handle(peer, call);
	} else if (peer->role == PEER_NEW) {
		call_refuse(call, ERR_DENIED, "the first frame must be hello");
		peer_expel(peer);
	} else if (route < routes + countof(routes)) {
		if (++peer->refusals <= REFUSALS_LOGGED)
			log_line("hands", "refused %s from %s", type,
			         peer->role == PEER_BRAIN ? "the brain" : "a client");
		call_refuse(call, ERR_DENIED, "this connection may not ask for %s", type);
	} else {
		call_refuse(call, ERR_INVALID, "there is no request \"%.64s\" in this release", type);
	}
}
