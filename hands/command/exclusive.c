#include "hands/command/exclusive.h"

static void set_paused(struct session *session, bool paused)
{
	EACH_LINKED (other, session->commands) {
		if (!other->child || other == session->exclusive)
			continue;
		other->pausing = paused;
		child_pause(other->child, paused);
	}
}

static bool all_frozen(const struct session *session)
{
	EACH_LINKED (command, session->commands)
		if (command->child && command->pausing)
			return false;
	return true;
}

static bool may_go_on(struct command *command)
{
	struct session *session = command->session;

	if (command->verdict.level != LEVEL_C)
		return !session->exclusive;
	if (!session->exclusive) {
		session->exclusive = command;
		set_paused(session, true);
	}
	return session->exclusive == command && all_frozen(session);
}

void exclusive_await(struct command *command, step_fn *then)
{
	bool now = may_go_on(command);

	command->held = now ? NULL : then;
	if (now)
		then(command);
}

void exclusive_advance(struct session *session)
{
	EACH_LINKED (command, session->commands)
		if (command->held)
			exclusive_await(command, command->held);
}

void exclusive_leave(struct command *command)
{
	struct session *session = command->session;

	command->held = NULL;
	if (session->exclusive == command) {
		set_paused(session, false);
		session->exclusive = NULL;
	}
	session_sweep(session);
}
