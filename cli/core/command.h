/* The table of commands. It parses the arguments and writes --help; a command is a function and a row:
 *
 *	COMMAND(cmd_grants_revoke, "grants revoke",
 *		.summary = "forget a remembered approval",
 *		.operands = "ID...", .min_operands = 1, .max_operands = ANY_NUMBER,
 *		.flags = FLAGS({"dry-run", NULL, "only say what would go"}, {"workspace", "PATH", "..."}),
 *		.examples = "waldo grants revoke 3\n") */
#pragma once

#include "client/session.h"
#include "common/settings/settings.h"

/* The reference prints these comments. */
enum exit_status {
	EXIT_DONE = 0,           /* done */
	EXIT_FAILED = 1,         /* failed */
	EXIT_USAGE = 2,          /* a bad command, flag or value */
	EXIT_LIMIT = 3,          /* a limit or a loop stopped the task, which can be resumed */
	EXIT_UNASKED = 4,        /* nobody was there to allow a request; stderr has the flags that grant it */
	EXIT_EXEC_TIMEOUT = 124, /* the command of `exec` timed out */
	EXIT_EXEC_FAILED = 125,  /* `exec` or `wrap` refused the command, or failed */
	EXIT_INTERRUPTED = 130,  /* interrupted */
};

struct flag {
	const char *name;  /* without the dashes */
	const char *value; /* what --help calls its value, such as "PATH"; NULL for a switch */
	const char *help;
	char letter;         /* optional short form */
	const char *setting; /* optional: the setting that it overrides */
};

#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})
#define ANY_NUMBER SIZE_MAX
#define EMPTY_ID "an ID cannot be empty" /* it would be the start of every session's */

struct cli;

struct command {
	int (*run)(struct cli *cli); /* returns the exit status */
	const char *name;            /* one word or two; "" for the conversation */
	const char *summary;         /* one line, in lower case, with no full stop */
	const char *details;         /* optional paragraphs, wrapped by --help */
	const char *operands;        /* as the usage line spells them */
	size_t min_operands, max_operands;
	const struct flag *flags; /* optional */
	bool opens_session;       /* takes session_flags too */
	bool alias;               /* the same as its parent, so left out of the list of all commands */
	bool wraps_command;       /* flags end at the first operand */
	const char *examples;     /* a command a line, each perhaps followed by two spaces and a # comment */
};

extern const struct command_table {
	const struct command *at;
	size_t n;
} commands;

extern const struct flag session_flags[]; /* the grants; ends with a NULL name */

struct given {
	const struct flag *flag;
	const char *value;
};

/* One invocation. */
struct cli {
	struct arena arena;
	struct strs env;
	struct paths paths;
	struct client client;       /* connected by the first request */
	int64_t link, linked_hands; /* with --remote: the processes, */
	struct far_side far_side;   /* and what it found there */
	const struct command *command;
	struct strs operands;
	struct {
		struct given *at;
		size_t n;
	} given;
};

void cli_release(struct cli *cli);

/* Flags by name. cli_value gives the last one, or NULL. */
bool cli_has(const struct cli *cli, const char *flag);
const char *cli_value(const struct cli *cli, const char *flag);
struct strs cli_values(struct cli *cli, const char *flag);

/* A whole number from 0 to `max`; `number` is left alone if the flag is absent. */
bool cli_number(const struct cli *cli, const char *flag, int64_t max, int64_t *number, struct err *err);
bool number_parse(const char *text, int64_t max, int64_t *number);

/* The settings that flags override, as name=value; and all settings, with those applied. */
struct strs cli_overrides(struct cli *cli);
bool cli_settings(struct cli *cli, struct settings *settings, struct err *err);

/* --workspace, or the current folder; resolved. With --remote it is the far side's. */
const char *cli_workspace(struct cli *cli, struct err *err);

/* The workspace, if a command that the user runs from here would have to name it; else NULL. */
const char *cli_folder_to_name(struct cli *cli, const struct session_info *session);

/* A command for the user to run about this workspace: `command`, with the flags that it takes from here. */
const char *cli_hint(struct cli *cli, const struct session_info *session, const char *command);

/* Adds the flags and the environment to a session's options. cli_open_session then opens it, too. */
bool cli_session_options(struct cli *cli, struct session_open *options, struct err *err);
bool cli_open_session(struct cli *cli, struct session_open *options, struct session_info *session, struct err *err);

/* For after a command that resumes a session: a reminder that this invocation's grants, model and spending
 * limits do not carry over. Empty if it has none. */
const char *cli_flags_reminder(const struct cli *cli);

/* Requests to hands, which is started if need be. The response lives as long as the invocation. */
#define CLI_ASK(cli, request, type, out, err) \
	client_ask(&(cli)->client, request, (struct awaited){type##_shape(), (struct type *){out}, &(cli)->arena}, err)
bool cli_tell(struct cli *cli, struct message request, struct err *err);

/* Both print "waldo: ..." on stderr, safely, and return the exit status: 1, or 130 for ERR_CANCELLED; and 2. */
int cli_fail(const struct err *err);
int cli_misuse(const struct cli *cli, const char *fmt, ...) PRINTF(2, 3);

/* Misuse if the error has this code, and otherwise a failure. */
int cli_misuse_if(const struct cli *cli, enum err_code code, const struct err *err);

#define COMMAND(function, ...) int function(struct cli *cli);
#include "cli/core/commands.def"
#undef COMMAND
