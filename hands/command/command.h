/* The one path for every effect: validate, decide, ask, audit, confine, run.
 * admit.c takes a command as far as the decision, launch.c starts it, and command.c sees it out. */
#pragma once

#include "hands/command/spool.h"
#include "hands/session/session.h"

enum command_kind {
	COMMAND_PLAIN,
	COMMAND_TOOL,   /* its stdout is a packed tool_output */
	COMMAND_PLUGIN, /* its stdout is MCP */
};

struct order {
	enum command_kind kind;
	struct exec exec;
	bool from_brain;
	struct strs shown; /* what the user is shown, where that is not exec.argv */
	const char *diff;
	bool offline;    /* it has no use for the session's hosts, sockets and secrets */
	bool quiet;      /* no events: the model did not ask for it */
	bool unwatched;  /* waldo's own reading of instructions in the host tier, which takes no question */
	bool configured; /* a plug-in of the user's own config, which grants its needs up to level B */
};

enum command_state {
	COMMAND_WAITING,
	COMMAND_REFUSED, /* it never ran */
	COMMAND_RUNNING,
	COMMAND_EXITED, /* its own process is over; others of its tree may go on */
	COMMAND_GONE,
};

/* The request that waits on a command. `changed` runs after each change of state, output or room
 * for input, and `abandon` when the turn ends; either may call command_unfollow. */
struct follower {
	loop_fn *changed, *abandon;
	void *arg;
};

struct command {
	struct session *session;
	int64_t id;
	struct arena arena;
	struct order order;
	enum command_state state;
	struct follower follower;
	struct err refusal;

	/* The decision. A question masks nothing that a model could have put in a .env file. */
	struct strs asked_argv;
	const char *asked_diff;
	struct cap_list caps;
	struct verdict verdict;
	bool read_only;
	const char *loss_hint; /* for the denial of a change that the journal cannot hold */
	struct asking *asking;
	const char *approved_by;
	char *password;
	void (*held)(struct command *command); /* where it goes on once the session's level C command is over */
	bool at_gate;

	/* The run. */
	struct launch launch;
	os_handle direct_input, direct_output; /* a client's own pipes, if set before command_admit; owned */
	struct child *child;
	struct stream *streams[3];
	bool input_ended, throttled, pausing;
	struct timer *timeout;
	int marks;         /* asked of the journal, and not yet made */
	int checks;        /* the keeper's that are under way; its follower hears nothing until they end */
	int64_t unmended;  /* where the keeper's next check starts, since it could not put a file back */
	struct strs stuck; /* such files, each of which is told of once */
	int64_t started_us, live_bytes;
	const char *outside; /* what makes its output outside content */

	/* What came of it, since the last result. */
	struct spool outputs[2];
	struct buf errors; /* the end of stderr, for hints */
	struct denial_list denials;
	size_t denials_told, denied_bytes;
	struct changes changes;
	struct result end;
	bool is_job, collected;

	struct command *next;
};

/* Before command_new: what is too large must reach no record or event, even as a refusal. */
bool order_check_size(const struct order *order, struct err *err);

/* Copies the order. Nothing happens until command_admit. */
struct command *command_new(struct session *session, const struct order *order);
void command_admit(struct command *command);

void command_unfollow(struct command *command);
void command_cancel(struct command *command);
void command_write(struct command *command, struct bytes input, bool end);
bool command_input_full(const struct command *command);

/* Lets go of the unfinished line that the mask holds back. */
void command_flush(struct command *command, int stream);

/* Stops reading its output, or goes on. */
void command_throttle(struct command *command, bool throttled);

/* Begins another step in the journal; `marks` falls to 0 once it has. */
void command_mark(struct command *command, struct strs argv);

/* Takes all since the last result. Of an output that is held whole, it takes `whole` bytes. */
struct result command_result(struct command *command, size_t whole, struct arena *arena);

/* Cancels what the brain started and is waiting on; its jobs go on. */
void commands_end_turn(struct session *session);
bool commands_hold_turn(const struct session *session);

/* Frees those that are over. If the session is not `wanted`, cancels the rest. */
void commands_sweep(struct session *session, bool wanted);

/* Between the files of this folder. */
void command_notify(struct command *command);
bool command_check_secrets(const struct command *command, struct err *err); /* they exist, and go with its hosts */
void command_launch(struct command *command);
void command_run(struct command *command);
void command_refuse(struct command *command, const struct err *why);
void command_ask_loss(struct command *command, const char *why);
bool command_screen(struct command *command, struct strs argv, struct bytes input, struct err *err);
const char *command_excerpt(const struct command *command, struct bytes input, struct arena *arena); /* masked */
bool command_audit(struct command *command, struct strs argv, const char *refusal, struct err *err);
