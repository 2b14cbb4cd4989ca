/* The plugins request: starts a session's MCP servers, as jobs. */
#include "common/digest.h"
#include "common/os/file.h"
#include "hands/command/command.h"
#include "hands/serve/serve.h"
#include "hands/session/describe.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"
#include "hands/session/secrets.h"
#include "hands/session/turn.h"
#include "rules/system.h"

#define NAME_MAX_LENGTH 32
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define SERVERS_MAX 32
#define SERVERS_MAX_BYTES (256 * KIB)

struct startup {
	struct caller caller;
	struct call *call;
	struct mcp_server_list servers;
	size_t users_own; /* how many of them; the rest are the workspace's */
	struct plugin_info_list problems;
	const char *fingerprint;
	size_t waiting;
};

struct starting {
	struct startup *startup;
	struct mcp_server *server;
	struct command *command;
};

static const char *users_list(const struct caller *caller, struct arena *arena)
{
	return arena_format(arena, "%s/mcp.json", caller->session->hands->paths.config_dir);
}

static const char *workspaces_list(const struct caller *caller, struct arena *arena)
{
	return arena_format(arena, "%s/.mcp.json", caller->authority->site.workspace);
}

bool plugins_configured(const struct caller *caller)
{
	OWNED(arena) struct arena arena = {0};

	return caller->authority->request.servers.n || file_info(users_list(caller, &arena)).kind != FILE_MISSING ||
	       file_info(workspaces_list(caller, &arena)).kind == FILE_REGULAR;
}

/* Its job, or 0. */
static int64_t running(const struct startup *startup, const struct mcp_server *server)
{
	EACH_LINKED (command, startup->caller.session->commands)
		if (command->request.kind == REQUEST_PLUGIN && command->run && command_is_alive(command) &&
		    str_eq(command->request.exec.tool, server->name))
			return command->request.id;
	return 0;
}

static void count_down(struct startup *startup)
{
	struct plugin_info_list listing = startup->problems;

	if (--startup->waiting)
		return;
	FOR_EACH (server, startup->servers) {
		int64_t job = server->problem ? 0 : running(startup, server);

		*LIST_PUSH(&startup->call->arena, listing) =
		        (struct plugin_info){server->name, job, job ? NULL : server->problem ?: "it ended at once"};
	}
	call_reply(startup->call, MSG(plugin_listing, listing));
}

static void on_change(void *arg)
{
	struct starting *starting = arg;
	struct command *command = starting->command;

	if (!command_is_answered(command))
		return;
	if (command_failure(command))
		starting->server->problem = arena_text(&starting->startup->call->arena, command_failure(command)->text);
	command_unfollow(command);
	count_down(starting->startup);
}

/* The needs in a workspace's list are asked for like a model's: a file there widens nothing. */
static void start_servers(struct startup *startup)
{
	struct arena *arena = &startup->call->arena;

	startup->waiting = 1;
	FOR_EACH (server, startup->servers) {
		if (server->problem || running(startup, server))
			continue;

		struct starting *starting = arena_alloc(arena, sizeof(*starting));
		struct request request = {startup->caller,
		                          REQUEST_PLUGIN,
		                          {.tool = server->name,
		                           .argv = server->argv,
		                           .cwd = server->cwd,
		                           .env = server->env,
		                           .background = true,
		                           .name = arena_format(arena, "plugin:%s", server->name),
		                           .needs = server->needs},
		                          .quiet = true,
		                          .configured = (size_t)(server - startup->servers.at) < startup->users_own};
		struct err err;

		/* A program cannot be granted once its command has started. */
		if (server->argv.n && path_is_absolute(server->argv.at[0]))
			strs_add(arena, &request.exec.needs.read, server->argv.at[0]);
		if (!request_check_size(&request, &err)) {
			server->problem = arena_text(arena, err.text);
			continue;
		}
		*starting = (struct starting){
		        startup, server, command_new(&request, NULL, (struct follower){on_change, .arg = starting})};
		startup->waiting++;
		command_admit(starting->command);
	}
	count_down(startup);
}

static void report(struct startup *startup, const char *path, const struct err *err)
{
	struct arena *arena = &startup->call->arena;

	*LIST_PUSH(arena, startup->problems) = (struct plugin_info){path, 0, arena_text(arena, err->text)};
}

static void on_verdict(void *arg, UNUSED const struct approval *approval, const struct err *refusal)
{
	struct startup *startup = arg;
	struct session *session = startup->caller.session;

	session->turn->asking = NULL;
	if (refusal) {
		startup->servers.n = refusal->code == ERR_CANCELLED ? 0 : startup->users_own;
		report(startup, ".mcp.json", refusal);
	} else {
		session->plugins_approved = arena_text(&session->arena, startup->fingerprint);
	}
	start_servers(startup);
}

static void ask_about(struct startup *startup, const char *path, struct bytes text)
{
	struct session *session = startup->caller.session;
	struct arena *arena = &startup->call->arena;
	struct err err;

	startup->fingerprint = arena_format(arena, "%s#%s", path, digest_of(text).hex);

	struct cap cap = {CAP_PLUGINS, startup->fingerprint, LEVEL_B,
	                  "this workspace's own MCP servers, as listed below"};
	struct question question = {.level = LEVEL_B,
	                            .argv = STRS("plugins", path),
	                            .cwd = session->record.info.workspace,
	                            .caps = {&cap, 1},
	                            .diff = describe_contents(text, arena)};

	if (str_eq(session->plugins_approved, startup->fingerprint) ||
	    !grants_decide(&startup->caller, question.caps, arena).ask.n) {
		start_servers(startup);
		return;
	}
	question.text = describe_question(&question, NULL, NULL, arena);
	if (!(session->turn->asking = question_ask(&startup->caller, &question, on_verdict, startup, &err)))
		on_verdict(startup, NULL, &err);
}

/* One whose name is taken is left out. */
static void add_servers(struct startup *startup, struct parser *parser, const char *source, struct bytes text,
                        struct servers_context context)
{
	struct arena *arena = &startup->call->arena;
	struct text_read reading = {0};
	struct err err;

	context.bridge = paths_program(&parser->hands->paths, "waldo-fetch", arena);
	context.workspace = startup->caller.authority->site.workspace;
	if (!parser_read(parser, &(struct read_text){TEXT_SERVERS, text, .context = context}, arena, &reading, &err) ||
	    (reading.servers.n > SERVERS_MAX &&
	     !err_set(&err, ERR_LIMIT, "at most %d servers may be listed", SERVERS_MAX))) {
		report(startup, source, &err);
		return;
	}
	FOR_EACH (server, reading.servers) {
		bool taken = false;

		if (!*server->name || strlen(server->name) > NAME_MAX_LENGTH ||
		    server->name[strspn(server->name, NAME_CHARACTERS)])
			server->problem = arena_format(arena, "a server's name is at most %d letters, digits, - and _",
			                               NAME_MAX_LENGTH);
		FOR_EACH (earlier, startup->servers)
			taken |= str_eq(earlier->name, server->name);
		if (!taken)
			*LIST_PUSH(arena, startup->servers) = *server;
	}
}

static void add_users_own(struct startup *startup)
{
	OWNED(buf) struct buf text = {0};
	struct authority *authority = startup->caller.authority;
	struct arena *arena = &startup->call->arena;
	const char *path = users_list(&startup->caller, arena);
	struct servers_context context = {.env = authority->request.env};
	struct err err;

	FOR_EACH (secret, authority->secrets)
		strs_add(arena, &context.secrets, arena_format(arena, "%s=%s", secret->name, secret->value));
	if (file_read(path, SERVERS_MAX_BYTES, &text, &err))
		add_servers(startup, &authority->parser, path, buf_bytes(&text), context);
	else if (err.code != ERR_NOT_FOUND)
		report(startup, path, &err);
	if (authority->request.servers.n)
		add_servers(startup, &authority->parser, "the client's servers", authority->request.servers, context);
	startup->users_own = startup->servers.n;

	/* Launchers such as npx and python -m load code from their working folder, and the folders above it. */
	FOR_EACH (server, startup->servers) {
		server->cwd = server->cwd ?: system_layout()->neutral_folder;
		secrets_add_variables(startup->caller.session, authority, server->env);
	}
}

bool on_plugins(struct peer *peer, struct call *call, struct plugins *request, struct err *err)
{
	OWNED(buf) struct buf text = {0};
	struct startup *startup = arena_alloc(&call->arena, sizeof(*startup));
	const struct caller *caller = &startup->caller;

	if (!caller_of(peer, NULL, request->token, &startup->caller, err))
		return false;
	if (caller->session->turn->asking)
		return err_set(err, ERR_BUSY, "the user is being asked about the plug-ins");

	const char *path = workspaces_list(caller, &call->arena);

	startup->call = call;
	add_users_own(startup);

	/* No larger than a question can show, through no link, and with none of the user's variables. */
	if (file_info(path).kind == FILE_REGULAR && system_read_exactly(path, DESCRIBE_INPUT_MAX, &text, err))
		add_servers(startup, &caller->session->parser, path, buf_bytes(&text), (struct servers_context){0});
	else if (file_info(path).kind == FILE_REGULAR)
		report(startup, path, err);
	if (startup->servers.n > startup->users_own)
		ask_about(startup, path, buf_bytes(&text));
	else
		start_servers(startup);
	return true;
}
