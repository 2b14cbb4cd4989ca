/* The first stage: what is asked for, and by whom. */
#pragma once

#include "common/digest.h"
#include "hands/session/session.h"

enum request_kind {
	REQUEST_PLAIN,
	REQUEST_TOOL,   /* its stdout is a packed tool_output */
	REQUEST_PLUGIN, /* its stdout is MCP */
};

struct request {
	struct caller caller;
	enum request_kind kind;
	struct exec exec;
	struct strs shown; /* what the user is shown, where that is not exec.argv */
	const char *diff;
	bool offline;    /* it has no use for the flags' hosts, sockets and secrets */
	bool quiet;      /* no events: the model did not ask for it */
	bool unwatched;  /* waldo's own reading of instructions in the host tier, which takes no question */
	bool configured; /* a plug-in of the user's own config, which grants its needs up to level B */

	/* A plug-in's. */
	struct digest entry;      /* all in its list that it was started by */
	struct tool_filter tools; /* as that list last had them */

	/* Set by request_accept. */
	int64_t id;
	struct strs label; /* `shown`, with secrets masked */
};

/* First, since what is too large must reach no record or event, even as a refusal. */
bool request_check_size(const struct request *request, struct err *err);

/* Numbers it, and copies all that it points to. Fails if it is malformed, or is past a limit on the brain. */
bool request_accept(struct request *request, struct arena *arena, struct err *err);

/* Counts one more command or input of the brain's against commands_per_minute, and against the turn's limits. */
bool caller_count_command(const struct caller *caller, bool for_a_call, struct err *err);

void request_publish(const struct request *request, struct message event);

/* Shows an argv, the scripts that it names and input to the system's malware scanner, where it has one. */
bool request_screen(const struct request *request, struct strs argv, struct bytes input, struct err *err);
