/* Windows has no standing gate: a command has the whole network or none, and the brain connects by
 * itself. But no AppContainer reaches this machine's own ports, so each connection to a local model
 * is made by a waldo-gate of its own, and the brain gets a pipe to that. A socket would not do: its
 * holder could disconnect it, and aim it at any other port. */
#include "common/os/win32.h"

#include "hands/helpers/gate.h"

struct gate {
	struct loop *loop;
	struct sandbox *sandbox;
	const struct paths *paths;
};

struct dialing {
	struct call *call;
	os_handle pipe, brain;
	bool connected;
	struct err err;
};

struct gate *gate_new(struct loop *loop, struct sandbox *sandbox, const struct paths *paths)
{
	struct gate *gate = xalloc(sizeof(*gate));

	*gate = (struct gate){loop, sandbox, paths};
	return gate;
}

void gate_start(UNUSED struct gate *gate)
{
}

int64_t gate_pid(UNUSED const struct gate *gate)
{
	return 0;
}

/* A byte at a time, since what follows the line is the brain's. */
static void await_connection(void *arg)
{
	struct dialing *dialing = arg;
	OWNED(buf) struct buf line = {0};
	char byte = 0;

	while (line.n < sizeof(dialing->err.text) && handle_read(dialing->pipe, &byte, 1, &dialing->err) == 1 &&
	       byte != '\n')
		buf_add(&line, &byte, 1);
	dialing->connected = byte == '\n' && !line.n;
	err_set(&dialing->err, ERR_UNAVAILABLE, "%s", line.n ? line.at : "waldo-gate ended before it connected");
}

static void answer_dial(void *arg)
{
	OWNED(mem) struct dialing *dialing = arg;
	HANDLE theirs = NULL;

	if (dialing->connected && dialing->call->conn &&
	    (DuplicateHandle(GetCurrentProcess(), native(dialing->pipe), native(dialing->brain), &theirs, 0, FALSE,
	                     DUPLICATE_SAME_ACCESS) ||
	     err_system(&dialing->err, "cannot give the brain its connection")))
		call_reply(dialing->call, MSG(relayed, .pipe = portable(theirs)));
	else
		call_fail(dialing->call, &dialing->err);
	handle_release(&dialing->pipe);
	handle_release(&dialing->brain);
}

void gate_dial(struct gate *gate, const char *host, int64_t port, struct call *call, int64_t brain_pid)
{
	struct dialing *dialing = xalloc(sizeof(*dialing));
	struct strs argv = STRS(paths_program(gate->paths, "waldo-gate", &call->arena), host,
	                        arena_format(&call->arena, "%d", (int)port));
	os_handle far_end;

	*dialing =
	        (struct dialing){call, NO_HANDLE, portable(OpenProcess(PROCESS_DUP_HANDLE, FALSE, (DWORD)brain_pid))};

	/* To DuplicateHandle, NO_HANDLE is this process. */
	if ((dialing->brain != NO_HANDLE || err_system(&dialing->err, "cannot reach the brain's process")) &&
	    pipe_make(PIPE_BOTH_WAYS, true, &dialing->pipe, &far_end, &dialing->err) &&
	    sandbox_service(gate->sandbox, argv, far_end, NULL, &dialing->err))
		loop_offload(gate->loop, await_connection, answer_dial, dialing);
	else
		answer_dial(dialing);
}

void gate_admit(UNUSED struct gate *gate, UNUSED struct network *network, UNUSED struct strs env,
                UNUSED struct arena *arena, struct expect expect)
{
	expect.done(expect.arg, NULL, NULL);
}

void gate_dismiss(UNUSED struct gate *gate, UNUSED int64_t pass)
{
}

void gate_probe(UNUSED struct gate *gate, UNUSED const char *canary, struct expect expect)
{
	expect.done(expect.arg, NULL, NULL);
}
