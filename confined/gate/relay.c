/* Carries bytes both ways between two sockets. */
#include "confined/gate/relay.h"

#include "confined/gate/tcp.h"

#define CHUNK (64 * KIB)

/* A socket, and what was read from it that the other has yet to take. */
struct side {
	os_handle socket;
	struct watch *watch;
	struct buf held;
	bool ended; /* nothing more will be read */
	bool deaf;  /* nothing more can be written */
};

struct relay {
	struct side sides[2];
	loop_fn *ended;
	void *arg;
};

/* A peer that stops reading may still have an answer on its way, so only this direction ends. */
static size_t deliver(struct side *from, struct side *to, struct bytes bytes)
{
	int64_t n = tcp_write(to->socket, bytes);

	if (n == -1)
		to->deaf = from->ended = true;
	if (n == TCP_AGAIN)
		return 0;
	return to->deaf ? bytes.n : (size_t)n;
}

/* Returns as tcp_read does. */
static int64_t take(struct side *from, struct side *to)
{
	char chunk[CHUNK];
	int64_t n = tcp_read(from->socket, chunk, sizeof chunk);

	if (n == 0) {
		from->ended = true;
		if (!from->deaf)
			tcp_end_writing(to->socket);
	} else if (n > 0) {
		size_t sent = deliver(from, to, (struct bytes){chunk, n});

		if (sent < (size_t)n)
			buf_add(&from->held, chunk + sent, n - sent);
	}
	return n;
}

static void update_watches(struct relay *relay)
{
	for (int i = 0; i < 2; i++) {
		struct side *side = &relay->sides[i];

		watch_set(side->watch,
		          (side->ended || side->held.n ? 0 : WATCH_READ) | (relay->sides[!i].held.n ? WATCH_WRITE : 0));
	}
}

static void on_ready(void *arg, os_handle socket, int ready)
{
	struct relay *relay = arg;
	int i = socket == relay->sides[1].socket;
	struct side *side = &relay->sides[i], *other = &relay->sides[!i];

	if ((ready & WATCH_WRITE) && other->held.n)
		buf_drop(&other->held, deliver(other, side, buf_bytes(&other->held)));

	bool failed = (ready & WATCH_READ) && !side->ended && !side->held.n && take(side, other) == -1;
	if (failed || (side->ended && other->ended))
		relay->ended(relay->arg);
	else
		update_watches(relay);
}

struct relay *relay_new(struct loop *loop, os_handle a, os_handle b, loop_fn *ended, void *arg)
{
	struct relay *relay = xalloc(sizeof *relay);

	*relay = (struct relay){{{.socket = a}, {.socket = b}}, ended, arg};
	for (int i = 0; i < 2; i++)
		relay->sides[i].watch = watch_new(loop, relay->sides[i].socket, on_ready, relay);
	update_watches(relay);
	return relay;
}

bool relay_is_behind(struct relay *relay)
{
	struct side *a = &relay->sides[0];
	bool behind = a->held.n || (!a->ended && take(a, &relay->sides[1]) > 0);

	update_watches(relay);
	return behind;
}

void relay_free(struct relay *relay)
{
	for (int i = 0; i < 2; i++) {
		struct side *side = &relay->sides[i];

		watch_free(side->watch);
		buf_release(&side->held);
		if (!relay->sides[!i].ended || relay->sides[!i].deaf)
			tcp_reset(&side->socket);
		handle_release(&side->socket);
	}
	free(relay);
}
