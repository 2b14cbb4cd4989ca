/* A request that is waited for. */
#include "proto/conn.h"

struct waiter {
	const struct shape *shape;
	void *out;
	struct arena *arena;
	struct err *err;
	bool answered, succeeded;
};

static void on_answer(void *arg, struct frame *response, const struct err *err)
{
	struct waiter *waiter = arg;

	waiter->answered = true;
	if (!response)
		*waiter->err = *err;
	else if (waiter->shape && !str_eq(response->message.type, waiter->shape->name))
		err_set(waiter->err, ERR_INVALID, "the answer was %s, not %s", response->message.type,
		        waiter->shape->name);
	else
		waiter->succeeded = !waiter->shape || message_read(response->message, waiter->shape, waiter->out,
		                                                   waiter->arena, waiter->err);
}

bool conn_call(struct conn *conn, struct message message, const struct shape *shape, void *out, struct arena *arena,
               struct err *err)
{
	struct waiter waiter = {shape, out, arena, err};
	struct loop *loop = conn_loop(conn);

	conn_request(conn, message, (struct expect){.done = on_answer, .arg = &waiter});
	while (!waiter.answered)
		loop_once(loop);
	return waiter.succeeded;
}
