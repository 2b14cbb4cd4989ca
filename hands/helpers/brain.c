#include "hands/helpers/brain.h"

#include <sodium.h>

#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/log.h"

#define START_MS 10000

/* One that dies sooner than this is started again only when it is needed. */
#define STEADY_MS 1000

struct wish {
	brain_fn *ready;
	void *arg;
	struct wish *next;
};

struct brain {
	struct hands *hands;
	struct peer *peer;
	char token[TOKEN_LENGTH + 1];
	struct stream *leash; /* its stdin, while it starts: this closes if it dies */
	struct timer *timer;
	struct err why; /* what the timer reports */
	int64_t started_ms;
	struct wish *wishes;
};

static void end_start(struct brain *brain, const struct err *err)
{
	sodium_memzero(brain->token, sizeof(brain->token));
	stream_free(brain->leash);
	brain->leash = NULL;
	timer_stop(brain->timer);
	while (brain->wishes) {
		OWNED(mem) struct wish *wish = brain->wishes;

		brain->wishes = wish->next;
		wish->ready(wish->arg, err ? NULL : brain->peer->conn, err);
	}
}

static void on_failure(void *arg)
{
	struct brain *brain = arg;
	struct err why = brain->why;

	log_line("hands", "%s", why.text);
	end_start(brain, &why);
}

static void ignore_data(UNUSED void *arg, UNUSED struct bytes bytes)
{
}

static bool spawn(struct brain *brain, struct err *err)
{
	static const struct stream_ops ops = {.data = ignore_data, .closed = on_failure};
	OWNED(arena) struct arena arena = {0};
	const struct paths *paths = &brain->hands->paths;
	struct strs argv = STRS(paths_program(paths, "waldo-brain", &arena), paths->brain_socket, paths->brain_store);
	os_handle ends[2];

	if (!folder_make(paths->brain_store, err) || !ipc_pair(ends, err))
		return false;
	random_hex(brain->token, sizeof(brain->token));
	brain->leash = stream_new(brain->hands->loop, ends[0], &ops, brain);
	stream_write(brain->leash, bytes_of(brain->token));
	return sandbox_service(brain->hands->sandbox, argv, ends[1], NULL, err);
}

void brain_start(struct brain *brain)
{
	if (brain->peer || timer_pending(brain->timer))
		return;
	brain->started_ms = clock_ms();
	err_set(&brain->why, ERR_UNAVAILABLE, "the brain did not start; %s says why", brain->hands->paths.log);
	timer_set(brain->timer, spawn(brain, &brain->why) ? START_MS : 0);
}

void brain_arrived(struct brain *brain, struct peer *peer)
{
	brain->peer = peer;
	end_start(brain, NULL);
}

void brain_lost(struct brain *brain)
{
	brain->peer = NULL;
	if (brain->hands->stopping)
		return;
	log_line("hands", "the brain went away");
	if (clock_ms() - brain->started_ms > STEADY_MS)
		brain_start(brain);
}

void brain_when_ready(struct brain *brain, brain_fn *ready, void *arg)
{
	if (brain->peer) {
		ready(arg, brain->peer->conn, NULL);
		return;
	}

	struct wish **last = &brain->wishes;

	while (*last)
		last = &(*last)->next;
	*last = xalloc(sizeof(**last));
	**last = (struct wish){ready, arg};
	brain_start(brain);
}

void brain_forget(struct brain *brain, void *arg)
{
	EACH_LINKED (wish, brain->wishes) {
		if (wish->arg != arg)
			continue;
		UNLINK(brain->wishes, wish);
		free(wish);
	}
}

struct errand {
	struct message message;
	struct expect expect;
};

static void send_errand(void *arg, struct conn *conn, const struct err *err)
{
	OWNED(mem) struct errand *errand = arg;

	if (conn)
		conn_request(conn, errand->message, errand->expect);
	else
		errand->expect.done(errand->expect.arg, NULL, err);
}

void brain_ask(struct brain *brain, struct message message, struct expect expect)
{
	struct errand *errand = xalloc(sizeof(*errand));

	*errand = (struct errand){message, expect};
	brain_when_ready(brain, send_errand, errand);
}

struct peer *brain_peer(const struct brain *brain)
{
	return brain->peer;
}

const char *brain_token(const struct brain *brain)
{
	return brain->token;
}

struct brain *brain_new(struct hands *hands)
{
	struct brain *brain = xalloc(sizeof(*brain));

	brain->hands = hands;
	brain->timer = timer_new(hands->loop, on_failure, brain);
	return brain;
}
