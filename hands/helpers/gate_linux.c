/* Hands' side of the gate: starts it, and remembers the passes that a new one must be told of. */
#include "hands/helpers/gate.h"

#include "common/os/file.h"
#include "common/os/log.h"
#include "hands/sandbox/helper.h"
#include "rules/host.h"
#include "rules/lists.h"
#include "rules/proxy.h"

#define RESTART_MS 500
#define ANSWER_MS 10000
#define DIAL_MS 60000 /* the gate gives up sooner; this is for a gate that hangs */

struct pass {
	struct arena arena;
	struct admit admit;
	struct pass *next;
};

struct gate {
	struct loop *loop;
	struct sandbox *sandbox;
	struct arena arena;
	const char *program, *socket;
	struct helper helper;
	struct timer *restart;
	int64_t pid, last_pass;
	struct pass *passes;
};

static void on_closed(void *arg, const struct err *why)
{
	struct gate *gate = arg;

	log_line("hands", "the gate is gone: %s", why->text);
	gate->pid = 0;
	helper_release(&gate->helper);
	if (gate->passes)
		timer_set(gate->restart, RESTART_MS);
}

static void on_welcome(void *arg, struct frame *response, const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct gate *gate = arg;
	struct welcome welcome;

	if (!err && MSG_READ(response->message, welcome, &welcome, &arena, IGNORED))
		gate->pid = welcome.pid;
}

static void on_readmitted(UNUSED void *arg, UNUSED struct frame *response, const struct err *err)
{
	if (err)
		log_line("hands", "a running command has lost its hosts: %s", err->text);
}

static bool ensure_running(struct gate *gate, struct err *err)
{
	static const struct conn_ops ops = {.closed = on_closed};

	if (gate->helper.conn)
		return true;
	if (!helper_start(&gate->helper, gate->sandbox, gate->loop, STRS(gate->program, gate->socket), &ops, gate, err))
		return false;
	conn_accept_handles(gate->helper.conn);
	conn_request(gate->helper.conn, MSG(ping), (struct expect){.done = on_welcome, .arg = gate});
	for (struct pass *pass = gate->passes; pass; pass = pass->next)
		conn_request(gate->helper.conn, MSG_OF(admit, &pass->admit), (struct expect){.done = on_readmitted});
	return true;
}

void gate_start(struct gate *gate)
{
	struct err err;

	if (!ensure_running(gate, &err))
		log_line("hands", "%s", err.text);
}

static void on_restart(void *gate)
{
	gate_start(gate);
}

struct gate *gate_new(struct loop *loop, struct sandbox *sandbox, const struct paths *paths)
{
	struct gate *gate = xalloc(sizeof *gate);

	gate->loop = loop;
	gate->sandbox = sandbox;
	gate->program = paths_program(paths, "waldo-gate", &gate->arena);
	gate->socket =
	        arena_format(&gate->arena, "%s/net/gate", paths->run); /* alone, since a warden is given its folder */
	folder_make(path_parent(gate->socket, &gate->arena), IGNORED);
	gate->restart = timer_new(loop, on_restart, gate);
	return gate;
}

int64_t gate_pid(const struct gate *gate)
{
	return gate->pid;
}

static void ask(struct gate *gate, struct message request, struct expect expect, int64_t deadline_ms)
{
	struct err err;

	expect.deadline_ms = deadline_ms;
	if (ensure_running(gate, &err))
		conn_request(gate->helper.conn, request, expect);
	else
		expect.done(expect.arg, NULL, &err);
}

static void on_reached(void *arg, struct frame *response, const struct err *err)
{
	struct call *dial = arg;

	if (err) {
		call_fail(dial, err);
	} else if (response->handle_count < 1 || response->handles[0] == NO_HANDLE) {
		call_refuse(dial, ERR_LIMIT, "hands has too many open files to take a connection");
	} else {
		if (dial->conn)
			conn_attach(dial->conn, frame_take(response, 0));
		call_reply(dial, MSG(ok));
	}
}

void gate_dial(struct gate *gate, const char *host, int64_t port, struct call *call, UNUSED int64_t brain_pid)
{
	ask(gate, MSG(reach, host, port), (struct expect){.done = on_reached, .arg = call}, DIAL_MS);
}

void gate_probe(struct gate *gate, const char *canary, struct expect expect)
{
	ask(gate, MSG(probe, canary), expect, ANSWER_MS);
}

static bool any_remote(struct strs hosts)
{
	struct host host;

	FOR_EACH (text, hosts)
		if (host_parse(bytes_of(*text), &host, IGNORED) && !host_is_loopback(&host))
			return true;
	return false;
}

static struct pass *pass_of(struct gate *gate, struct network *network, struct arena *arena)
{
	EACH_LINKED (pass, gate->passes)
		if (pass->admit.pass == network->pass)
			return pass;

	struct pass *pass = xalloc(sizeof(*pass));
	char *key = arena_alloc(arena, TOKEN_LENGTH + 1);

	random_hex(key, TOKEN_LENGTH + 1);
	network->pass = ++gate->last_pass;
	network->key = key;
	LINK(gate->passes, pass);
	return pass;
}

void gate_admit(struct gate *gate, struct network *network, struct strs env, struct arena *arena, struct expect expect)
{
	network->gate = gate->socket;
	if (!any_remote(network->hosts)) {
		expect.done(expect.arg, NULL, NULL);
		return;
	}

	struct pass *pass = pass_of(gate, network, arena);

	arena_release(&pass->arena);
	MSG_COPY(admit, &pass->admit, (&(struct admit){network->pass, network->key, network->hosts, proxies_of(env)}),
	         &pass->arena);
	ask(gate, MSG_OF(admit, &pass->admit), expect, ANSWER_MS);
}

void gate_dismiss(struct gate *gate, int64_t pass)
{
	EACH_LINKED (held, gate->passes) {
		if (held->admit.pass != pass)
			continue;
		UNLINK(gate->passes, held);
		arena_release(&held->arena);
		free(held);
		if (gate->helper.conn)
			conn_notify(gate->helper.conn, MSG(dismiss, .pass = pass));
	}
}
