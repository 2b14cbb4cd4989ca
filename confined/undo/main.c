/* waldo-journal JOURNALS: serves one request from hands, on the channel that is its stdin. */
#include "common/os/log.h"
#include "confined/undo/worker.h"

static const struct route {
	const struct shape *(*shape)(void);
	bool (*serve)(struct worker *worker, struct err *err);
} routes[] = {
        {history_shape, serve_history},   {diff_shape, serve_diff},
        {undo_shape, serve_undo},         {redo_shape, serve_redo},
        {snapshot_shape, serve_snapshot}, {purge_shape, serve_purge},
        {prune_shape, serve_prune},       {mask_check_shape, serve_mask_check},
        {identify_shape, serve_identify},
};

static void on_request(void *arg, struct call *call)
{
	struct worker *worker = arg;

	if (worker->call)
		call_refuse(call, ERR_BUSY, "waldo-journal serves one request");
	else
		worker->call = call;
}

static void on_event(void *arg, struct frame *event)
{
	struct worker *worker = arg;
	struct known_place place;

	if (MSG_TAKE(event->message, journal_limits, &worker->limits, &worker->arena))
		worker->atlas.home = worker->limits.home;
	if (MSG_TAKE(event->message, known_place, &place, &worker->arena))
		*LIST_PUSH(&worker->arena, worker->atlas.places) = place;
}

static void on_closed(void *arg, const struct err *why UNUSED)
{
	((struct worker *)arg)->closed = true;
}

static bool serve(struct worker *worker, struct err *err)
{
	const char *type = worker->call->frame.message.type;

	if (worker->limits.max_bytes < 0 || !worker->atlas.home)
		return err_set(err, ERR_INVALID, "journal_limits must come before the request");
	for (const struct route *route = routes; route < routes + countof(routes); route++)
		if (str_eq(route->shape()->name, type))
			return route->serve(worker, err);
	return err_set(err, ERR_INVALID, "the journal has no request %s", type);
}

int main(int argc, char **argv)
{
	static const struct conn_ops ops = {.request = on_request, .event = on_event, .closed = on_closed};
	struct strs args = os_init(argc, argv);
	struct worker worker = {.limits.max_bytes = -1};
	struct err err;

	if (args.n != 2 || handle_is_terminal(os_stdio(OS_STDIN))) {
		log_line("journal", "waldo starts this program itself; see `waldo history --help`");
		return 2;
	}
	worker.atlas.journals = args.at[1];
	worker.loop = loop_new();
	worker.conn = conn_new(worker.loop, os_stdio(OS_STDIN), &ops, &worker);
	while (!worker.call && !worker.closed)
		loop_once(worker.loop);
	if (worker.call && !serve(&worker, &err))
		call_fail(worker.call, &err);

	/* Hands hangs up when it has the whole response. */
	while (!worker.closed)
		loop_once(worker.loop);
	conn_free(worker.conn);
	loop_free(worker.loop);
	arena_release(&worker.arena);
	return 0;
}
