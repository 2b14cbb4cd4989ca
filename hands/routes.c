/* Who may ask for what. The brain has no way to open, widen or approve anything. */
#include "common/os/log.h"
#include "hands/command/run_log.h"
#include "hands/core/watch.h"
#include "hands/helpers/journal.h"
#include "hands/peer.h"
#include "hands/remote/relay.h"
#include "hands/remote/remote.h"
#include "hands/serve/serve.h"
#include "hands/session/events.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"
#include "hands/store/inbox.h"

#define REFUSALS_LOGGED 20 /* for each connection, so that a flood cannot fill the disk */

/* clang-format off */
#define ROUTES(ROW) \
	ROW(hello,          PEER_NEW) \
	ROW(exec,           PEER_USER | PEER_BRAIN, ACTS) \
	ROW(tool,           PEER_USER | PEER_BRAIN, ACTS) \
	ROW(job,            PEER_USER | PEER_BRAIN, ACTS) \
	ROW(input,          PEER_USER | PEER_BRAIN, ACTS) \
	ROW(ping,           PEER_USER | PEER_BRAIN) \
	ROW(dial,           PEER_BRAIN) \
	ROW(model_key,      PEER_BRAIN) \
	ROW(plugins,        PEER_USER | PEER_BRAIN, ACTS) \
	ROW(link,           PEER_USER) \
	ROW(session_open,   PEER_USER) \
	ROW(session_set,    PEER_USER) \
	ROW(session_close,  PEER_USER) \
	ROW(session_delete, PEER_USER) \
	ROW(session_export, PEER_USER) \
	ROW(sessions,       PEER_USER) \
	ROW(subscribe,      PEER_USER) \
	ROW(watch,          PEER_USER) \
	ROW(turn,           PEER_USER) \
	ROW(turn_cancel,    PEER_USER) \
	ROW(steer,          PEER_USER) \
	ROW(background,     PEER_USER, CONTROLS) \
	ROW(jobs,           PEER_USER, CONTROLS) \
	ROW(job_stop,       PEER_USER, CONTROLS) \
	ROW(command_log,    PEER_USER, CONTROLS) \
	ROW(prompts,        PEER_USER) \
	ROW(rewind,         PEER_USER) \
	ROW(questions,      PEER_USER) \
	ROW(answer,         PEER_USER) \
	ROW(inbox,          PEER_USER) \
	ROW(inbox_seen,     PEER_USER) \
	ROW(report,         PEER_USER) \
	ROW(schedule_add,   PEER_USER) \
	ROW(grants,         PEER_USER, ACTS) \
	ROW(grant_revoke,   PEER_USER, ACTS) \
	ROW(adopt,          PEER_USER, ACTS) \
	ROW(status,         PEER_USER) \
	ROW(probe,          PEER_USER) \
	ROW(stop,           PEER_USER)

#define READ_AND_SERVE(type, ...) \
	static bool serve_##type(struct peer *peer, struct call *call, struct err *err) \
	{ \
		struct type *request = arena_alloc(&call->arena, sizeof(*request)); \
		return MSG_READ(call->frame.message, type, request, &call->arena, err) && on_##type(peer, call, request, err); \
	}
ROUTES(READ_AND_SERVE)

#define ROUTE(type, ...) {type##_shape, serve_##type, __VA_ARGS__},
static const struct route {
	shape_fn *shape;
	bool (*serve)(struct peer *peer, struct call *call, struct err *err);
	unsigned roles;
	enum passage passage; /* where its hands are on another machine */
} routes[] = {
	ROUTES(ROUTE)
	{history_shape,  journal_read,   PEER_USER, ACTS},
	{diff_shape,     journal_read,   PEER_USER, ACTS},
	{snapshot_shape, journal_read,   PEER_USER, ACTS},
	{undo_shape,     journal_change, PEER_USER, ACTS},
	{redo_shape,     journal_change, PEER_USER, ACTS},
	{purge_shape,    journal_change, PEER_USER, ACTS},
	{prune_shape,    journal_change, PEER_USER, ACTS},

	{schedules_shape,       schedule_relay, PEER_USER},
	{schedule_run_shape,    schedule_relay, PEER_USER},
	{schedule_pause_shape,  schedule_relay, PEER_USER},
	{schedule_resume_shape, schedule_relay, PEER_USER},
	{schedule_remove_shape, schedule_relay, PEER_USER},
};
/* clang-format on */

static bool route(struct peer *peer, struct call *call, struct err *err)
{
	const char *type = call->frame.message.type;
	const struct route *row = routes, *end = routes + countof(routes);

	while (row < end && !str_eq(row->shape()->name, type))
		row++;
	if (row < end && (row->roles & peer->role)) {
		bool relayed = false;

		store_drop_if_damaged(peer->hands);
		audit_make_room(peer->hands->audit);
		return relay_request(peer, call, row->shape(), row->passage, &relayed, err) &&
		       (relayed || row->serve(peer, call, err));
	}
	if (peer->role == PEER_NEW)
		return err_set(err, ERR_DENIED, "the first frame must be hello");
	if (row == end)
		return err_set(err, ERR_INVALID, "there is no request \"%.64s\" in this release", type);
	if (++peer->refusals <= REFUSALS_LOGGED)
		log_line("hands", "refused %s from %s", type, peer->role == PEER_BRAIN ? "the brain" : "a client");
	return err_set(err, ERR_DENIED, "this connection may not ask for %s", type);
}

void route_request(struct peer *peer, struct call *call)
{
	struct err err;

	if (route(peer, call, &err))
		return;
	call_fail(call, &err);
	if (peer->role == PEER_NEW) {
		log_line("hands", "refused a connection: %s", err.text);
		peer_expel(peer);
	}
}
