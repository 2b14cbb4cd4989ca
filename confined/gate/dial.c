/* One outgoing connection. The addresses that were checked are the ones connected to: a name is
 * never resolved a second time. */
#include "confined/gate/dial.h"

#include "confined/gate/tcp.h"
#include "rules/proxy.h"

#define DIAL_MS 30000
#define STAGGER_MS 250 /* before the next address is tried beside a silent one (RFC 8305) */

/* Behind a proxy, the local resolver may never answer for outside names. */
#define PROXIED_LOOKUP_MS 2000

typedef void resolved_fn(struct dialer *dial, struct addresses addresses);

/* It outlives a dial that does not wait for it. */
struct lookup {
	struct dialer *dial;
	resolved_fn *resolved;
	struct host host;
	struct addresses addresses;
	struct err err;
};

struct attempt {
	struct dialer *dial;
	os_handle socket;
	struct watch *watch;
};

struct dialer {
	struct loop *loop;
	struct dial_spec spec;
	struct arena arena;
	struct timer *start, *deadline, *stagger, *patience;
	struct lookup *lookup;
	struct proxy proxy;
	struct buf reply;

	struct addresses addresses;
	struct attempt attempts[TCP_ADDRESSES_MAX];
	size_t tried;
	struct dial_result result;
};

static void attempt_release(struct attempt *attempt)
{
	if (!attempt->watch)
		return;
	watch_free(attempt->watch);
	attempt->watch = NULL;
	handle_release(&attempt->socket);
}

static void abandon_lookup(struct dialer *dial)
{
	if (dial->lookup)
		dial->lookup->dial = NULL;
	dial->lookup = NULL;
	timer_stop(dial->patience);
}

void dial_cancel(struct dialer *dial)
{
	abandon_lookup(dial);
	for (size_t i = 0; i < dial->tried; i++)
		attempt_release(&dial->attempts[i]);
	timer_free(dial->start);
	timer_free(dial->deadline);
	timer_free(dial->stagger);
	timer_free(dial->patience);
	buf_release(&dial->reply);
	arena_release(&dial->arena);
	free(dial);
}

static void fail(struct dialer *dial, enum way way)
{
	dial->result.way = way;
	err_context(&dial->result.err, "connecting to %s%s", host_text(&dial->spec.target, &dial->arena),
	            dial->proxy.request ? " through the proxy" : "");
	dial->spec.done(dial->spec.arg, &dial->result);
	dial_cancel(dial);
}

static void succeed(struct attempt *attempt)
{
	struct dialer *dial = attempt->dial;

	watch_free(attempt->watch);
	attempt->watch = NULL;
	dial->spec.done(dial->spec.arg, &(struct dial_result){.way = WAY_OPEN, .socket = attempt->socket});
	dial_cancel(dial);
}

/* Reads a byte at a time, since what follows the head is the target's: an SSH server speaks first. */
static void on_proxy_reply(void *arg, os_handle socket, UNUSED int ready)
{
	struct attempt *attempt = arg;
	struct dialer *dial = attempt->dial;
	int64_t n = 0;
	char byte;

	while (!proxy_reply_ended(buf_bytes(&dial->reply)) && dial->reply.n < PROXY_REPLY_MAX &&
	       (n = tcp_read(socket, &byte, 1)) == 1)
		buf_add(&dial->reply, &byte, 1);
	if (n == TCP_AGAIN)
		return;
	err_set(&dial->result.err, ERR_UNAVAILABLE, "the proxy's answer was cut off or too long");
	if (proxy_reply_ended(buf_bytes(&dial->reply)) && proxy_reply_check(buf_bytes(&dial->reply), &dial->result.err))
		succeed(attempt);
	else
		fail(dial, WAY_UNREACHABLE);
}

static void ask_proxy(struct attempt *attempt)
{
	struct dialer *dial = attempt->dial;
	struct bytes request = bytes_of(dial->proxy.request);

	timer_stop(dial->stagger);
	for (size_t i = 0; i < dial->tried; i++)
		if (&dial->attempts[i] != attempt)
			attempt_release(&dial->attempts[i]);
	if (tcp_write(attempt->socket, request) != (int64_t)request.n) {
		err_set(&dial->result.err, ERR_UNAVAILABLE, "the proxy did not take the request");
		fail(dial, WAY_UNREACHABLE);
		return;
	}
	watch_free(attempt->watch);
	attempt->watch = watch_new(dial->loop, attempt->socket, on_proxy_reply, attempt);
	watch_set(attempt->watch, WATCH_READ);
}

/* A refusal says more than another address's lack of a route. */
static void note_failure(struct dialer *dial, enum way way, const struct err *err)
{
	if (dial->result.way == WAY_REFUSED)
		return;
	dial->result.way = way;
	dial->result.err = *err;
}

static void try_next(void *arg);

static void on_connected(void *arg, os_handle socket, UNUSED int ready)
{
	struct attempt *attempt = arg;
	struct dialer *dial = attempt->dial;
	struct err err;
	enum way way = tcp_outcome(socket, &err);

	if (way != WAY_OPEN) {
		note_failure(dial, way, &err);
		attempt_release(attempt);
		try_next(dial);
	} else if (dial->proxy.request) {
		ask_proxy(attempt);
	} else {
		succeed(attempt);
	}
}

static void try_next(void *arg)
{
	struct dialer *dial = arg;
	int port = dial->proxy.request ? dial->proxy.host.port : dial->spec.target.port;
	struct err err;

	while (dial->tried < dial->addresses.n) {
		struct attempt *attempt = &dial->attempts[dial->tried];
		enum way way = tcp_connect(dial->addresses.at[dial->tried++], port, &attempt->socket, &err);

		if (way == WAY_OPEN) {
			attempt->dial = dial;
			attempt->watch = watch_new(dial->loop, attempt->socket, on_connected, attempt);
			watch_set(attempt->watch, WATCH_WRITE);
			timer_set(dial->stagger, STAGGER_MS);
			return;
		}
		note_failure(dial, way, &err);
	}
	for (size_t i = 0; i < dial->tried; i++)
		if (dial->attempts[i].watch)
			return;
	fail(dial, dial->result.way);
}

static void connect_to(struct dialer *dial, struct addresses addresses)
{
	dial->addresses = addresses;
	try_next(dial);
}

static void look_up(void *arg)
{
	struct lookup *lookup = arg;

	tcp_resolve(lookup->host.name, &lookup->addresses, &lookup->err);
}

static void on_looked_up(void *arg)
{
	OWNED(mem) struct lookup *lookup = arg;
	struct dialer *dial = lookup->dial;

	if (!dial)
		return;
	abandon_lookup(dial);
	err_set(&dial->result.err, ERR_UNAVAILABLE, "cannot resolve %s: %s", lookup->host.name, lookup->err.text);
	lookup->resolved(dial, lookup->addresses);
}

/* With no addresses, the result's error says why. */
static void resolve(struct dialer *dial, const struct host *host, resolved_fn *resolved)
{
	if (host->literal) {
		resolved(dial, (struct addresses){{host->address}, 1});
	} else if (host_is_loopback(host)) {
		resolved(dial, (struct addresses){{address_loopback(true), address_loopback(false)}, 2});
	} else {
		dial->lookup = xalloc(sizeof *dial->lookup);
		*dial->lookup = (struct lookup){.dial = dial, .resolved = resolved, .host = *host};
		loop_offload(dial->loop, look_up, on_looked_up, dial->lookup);
	}
}

static void forbid(struct dialer *dial, const struct host *lacking)
{
	dial->result.lacking = host_text(lacking, &dial->arena);
	err_set(&dial->result.err, ERR_DENIED, "%s is not granted", dial->result.lacking);
	fail(dial, WAY_FORBIDDEN);
}

static void check_addresses(struct dialer *dial, struct addresses found)
{
	struct addresses permitted = {0};
	const struct address *refused = NULL;
	int port = dial->spec.target.port;

	timer_stop(dial->patience);
	for (size_t i = 0; i < found.n; i++)
		if (hosts_permit_resolved(dial->spec.pass->hosts, found.at[i], port))
			permitted.at[permitted.n++] = found.at[i];
		else if (!refused)
			refused = &found.at[i];

	/* A proxy picks the address itself, so all must pass. */
	if (refused && (permitted.n == 0 || dial->proxy.request)) {
		struct host lacking = host_of_address(*refused, port);

		forbid(dial, &lacking);
		return;
	}
	if (dial->spec.connecting && (permitted.n || dial->proxy.request))
		dial->spec.connecting(dial->spec.arg);
	if (dial->proxy.request)
		resolve(dial, &dial->proxy.host, connect_to);
	else
		connect_to(dial, permitted);
}

static void on_impatience(void *dial)
{
	abandon_lookup(dial);
	check_addresses(dial, (struct addresses){0});
}

static void on_start(void *arg)
{
	struct dialer *dial = arg;
	const struct admit *pass = dial->spec.pass;
	const struct host *target = &dial->spec.target;

	if (!pass) {
		resolve(dial, target, connect_to);
	} else if (!hosts_cover(pass->hosts, target)) {
		forbid(dial, target);
	} else if (!proxy_choose(&pass->proxies, target, &dial->arena, &dial->proxy, &dial->result.err)) {
		fail(dial, WAY_UNREACHABLE);
	} else {
		if (dial->proxy.request)
			timer_set(dial->patience, PROXIED_LOOKUP_MS);
		resolve(dial, target, check_addresses);
	}
}

static void on_deadline(void *arg)
{
	struct dialer *dial = arg;

	err_set(&dial->result.err, ERR_TIMEOUT, "no answer in %d seconds", DIAL_MS / 1000);
	fail(dial, WAY_TIMED_OUT);
}

struct dialer *dial_start(struct loop *loop, const struct dial_spec *spec)
{
	struct dialer *dial = xalloc(sizeof *dial);

	dial->loop = loop;
	dial->spec = *spec;
	dial->start = timer_new(loop, on_start, dial);
	dial->deadline = timer_new(loop, on_deadline, dial);
	dial->stagger = timer_new(loop, try_next, dial);
	dial->patience = timer_new(loop, on_impatience, dial);
	timer_set(dial->start, 0);
	timer_set(dial->deadline, DIAL_MS);
	return dial;
}
