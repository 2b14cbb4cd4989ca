/* waldo-key: runs the user's key_command for hands, which has no network and parses no output. It has the user's
 * rights, since such a command reads the user's logins. */
#include <ctype.h>

#include "common/os/log.h"
#include "common/os/process.h"
#include "common/providers.h"
#include "hands/key/aws.h"
#include "proto/conn.h"

#define MAX_PRINTED (64 * KIB)

struct errand {
	struct loop *loop;
	struct call *call;
	struct key_order order;
	struct buf printed;
	struct err err;
	bool ran, answered;
};

/* What it says on stderr is dropped, since a trace of the command would show the key. */
static void run(void *arg)
{
	OWNED(arena) struct arena arena = {0};
	struct errand *errand = arg;
	struct process_spec spec = {
	        process_shell(errand->order.command, &arena), errand->order.env, {NO_HANDLE, NO_HANDLE, NO_HANDLE}};

	errand->ran = process_capture(spec, MAX_PRINTED, &errand->printed, &errand->err);
}

static bool is_one_word(const char *text)
{
	for (const char *at = text ?: ""; *at; at++)
		if (!isgraph((unsigned char)*at))
			return false;
	return true;
}

static void reply(struct errand *errand, struct model_credentials credentials)
{
	errand->answered = true;
	if ((str_empty(credentials.key) && !credentials.access_id) || !is_one_word(credentials.key) ||
	    !is_one_word(credentials.access_id))
		call_refuse(errand->call, ERR_INVALID, "it must print the key alone, on one line");
	else
		call_reply(errand->call, MSG_OF(model_credentials, &credentials));
}

static void on_ran(void *arg)
{
	struct errand *errand = arg;
	struct arena *arena = &errand->call->arena;
	struct aws_secret aws;

	while (errand->printed.n > 0 && isspace((unsigned char)errand->printed.at[errand->printed.n - 1]))
		buf_truncate(&errand->printed, errand->printed.n - 1);
	if (!errand->ran) {
		errand->answered = true;
		call_fail(errand->call, &errand->err);
	} else if (errand->order.region && aws_from_json(buf_bytes(&errand->printed), arena, &aws)) {
		reply(errand, aws_narrow(&aws, errand->order.region, arena));
	} else {
		reply(errand,
		      (struct model_credentials){*buf_text(&errand->printed) == '{' ? NULL : errand->printed.at});
	}
}

/* On a failure the launcher ends what the command left running. */
static void leave(void *arg)
{
	const struct errand *errand = arg;

	_Exit(errand->answered ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void on_closed(void *errand, UNUSED const struct err *why)
{
	leave(errand);
}

static void on_request(void *arg, struct call *call)
{
	struct errand *errand = arg;
	struct aws_secret aws;

	if (errand->call || !CALL_READ(call, key_order, &errand->order))
		return;
	errand->call = call;
	call->on_cancel = leave;
	call->arg = errand;
	if (errand->order.region && str_eq(errand->order.command, AWS_KEY_COMMAND) &&
	    aws_from_environment(errand->order.env, &aws)) {
		reply(errand, aws_narrow(&aws, errand->order.region, &call->arena));
		return;
	}

	/* The shell is looked up in this process's own. */
	putenv(arena_format(&call->arena, "PATH=%s", env_get(errand->order.env, "PATH") ?: "/usr/bin:/bin"));
	loop_offload(errand->loop, run, on_ran, errand);
}

int main(int argc, char **argv)
{
	static const struct conn_ops ops = {.request = on_request, .closed = on_closed};
	struct errand errand = {0};

	if (os_init(argc, argv).n != 1 || handle_is_terminal(os_stdio(OS_STDIN))) {
		log_line("key", "waldo starts this program itself; see the setting key_command");
		return 2;
	}
	errand.loop = loop_new();
	conn_new(errand.loop, os_stdio(OS_STDIN), &ops, &errand);
	for (;;)
		loop_once(errand.loop);
}
