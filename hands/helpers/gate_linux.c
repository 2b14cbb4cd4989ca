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

/* A request in flight. One of `dial` and the two callbacks is set. */
struct errand {
	struct gate *gate;
	struct call *dial;
	admit_fn *admitted;
	prove_fn *proved;
	void *arg;
	struct arena arena;
	struct network network;
	struct timer *later;
	struct err failure; /* of one that was never sent; empty if it did not have to be */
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

static void report_findings(struct errand *errand, struct frame *response, const struct err *err)
{
	struct findings findings = {0};

	if (response && !MSG_READ(response->message, findings, &findings, &errand->arena, &errand->failure))
		err = &errand->failure;
	errand->proved(errand->arg, findings.findings, err);
}

static void report_socket(struct errand *errand, struct frame *response, const struct err *err)
{
	os_handle socket = err ? NO_HANDLE : frame_take(response, 0);

	if (!err && socket == NO_HANDLE)
		err_set(&errand->failure, ERR_LIMIT, "hands has too many open files to take a connection");
	if (socket == NO_HANDLE) {
		call_fail(errand->dial, err ? err : &errand->failure);
		return;
	}
	if (errand->dial->conn)
		conn_attach(errand->dial->conn, socket);
	else
		handle_release(&socket);
	call_reply(errand->dial, MSG(ok));
}

static void on_answer(void *arg, struct frame *response, const struct err *err)
{
	struct errand *errand = arg;

	if (errand->dial) {
		report_socket(errand, response, err);
	} else if (errand->proved) {
		report_findings(errand, response, err);
	} else {
		if (err)
			gate_dismiss(errand->gate, errand->network.pass);
		errand->admitted(errand->arg, err ? NULL : &errand->network, err);
	}
	timer_free(errand->later);
	arena_release(&errand->arena);
	free(errand);
}

static void on_later(void *arg)
{
	struct errand *errand = arg;

	on_answer(errand, NULL, errand->failure.text[0] ? &errand->failure : NULL);
}

static struct errand *errand_new(struct errand initial)
{
	struct errand *errand = xalloc(sizeof *errand);

	*errand = initial;
	errand->later = timer_new(errand->gate->loop, on_later, errand);
	return errand;
}

static bool errand_send(struct errand *errand, struct message request, int64_t deadline_ms)
{
	if (!ensure_running(errand->gate, &errand->failure)) {
		timer_set(errand->later, 0);
		return false;
	}
	conn_request(errand->gate->helper.conn, request,
	             (struct expect){.done = on_answer, .arg = errand, .deadline_ms = deadline_ms});
	return true;
}

void gate_dial(struct gate *gate, const char *host, int64_t port, struct call *call, UNUSED int64_t brain_pid)
{
	struct errand *errand = errand_new((struct errand){gate, .dial = call});

	errand_send(errand, MSG(reach, .host = host, .port = port), DIAL_MS);
}

void gate_probe(struct gate *gate, const char *canary, prove_fn *done, void *arg)
{
	struct errand *errand = errand_new((struct errand){gate, .proved = done, .arg = arg});

	errand_send(errand, MSG(probe, .canary = canary), ANSWER_MS);
}

static bool any_remote(struct strs hosts)
{
	struct host host;
	struct err err;

	FOR_EACH (text, hosts)
		if (host_parse(bytes_of(*text), &host, &err) && !host_is_loopback(&host))
			return true;
	return false;
}

static void issue_pass(struct errand *errand, struct strs env)
{
	struct gate *gate = errand->gate;
	struct network *network = &errand->network;
	char *key = arena_alloc(&errand->arena, TOKEN_LENGTH + 1);

	random_hex(key, TOKEN_LENGTH + 1);
	network->pass = ++gate->last_pass;
	network->key = key;
	network->gate = gate->socket;

	struct admit admit = {.pass = network->pass, .key = key, .hosts = network->hosts, .proxies = proxies_of(env)};
	if (!errand_send(errand, MSG_OF(admit, &admit), ANSWER_MS))
		return;

	struct pass *pass = xalloc(sizeof *pass);
	MSG_COPY(admit, &pass->admit, &admit, &pass->arena);
	LINK(gate->passes, pass);
}

void gate_admit(struct gate *gate, struct cap_list caps, struct strs env, admit_fn *done, void *arg)
{
	struct errand *errand = errand_new((struct errand){gate, .admitted = done, .arg = arg});
	struct network *network = &errand->network;
	OWNED(buf) struct buf listed = {0};

	FOR_EACH (cap, caps) {
		if (cap->kind != CAP_HOST)
			continue;
		strs_add(&errand->arena, &network->hosts, arena_text(&errand->arena, cap->target));
		buf_printf(&listed, "%s%s", listed.n ? "," : HOSTS_VARIABLE "=", cap->target);
	}
	if (strs_has(network->hosts, "*"))
		*network = (struct network){.everything = true, .env = proxies_variables(env, &errand->arena)};
	if (listed.n)
		strs_add(&errand->arena, &network->env, arena_text(&errand->arena, listed.at));

	if (any_remote(network->hosts))
		issue_pass(errand, env);
	else
		timer_set(errand->later, 0);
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
