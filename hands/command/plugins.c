#include "hands/command/plugins.h"

#include "common/digest.h"
#include "common/os/file.h"
#include "hands/command/command.h"
#include "hands/command/servers.h"
#include "hands/routes.h"
#include "hands/session/describe.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"

struct startup {
	struct session *session;
	struct call *call;
	struct mcp_servers servers;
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

static const char *users_list(const struct session *session, struct arena *arena)
{
	return arena_format(arena, "%s/mcp.json", session->hands->paths.config_dir);
}

static const char *workspaces_list(const struct session *session, struct arena *arena)
{
	return arena_format(arena, "%s/.mcp.json", session->record.info.workspace);
}

bool plugins_configured(const struct session *session)
{
	OWNED(arena) struct arena arena = {0};

	return session->setup->request.servers.n || file_info(users_list(session, &arena)).kind != FILE_MISSING ||
	       file_info(workspaces_list(session, &arena)).kind == FILE_REGULAR;
}

static struct command *running(const struct session *session, const struct mcp_server *server)
{
	EACH_LINKED (command, session->commands)
		if (command->order.kind == COMMAND_PLUGIN && command->state == COMMAND_RUNNING &&
		    !command->end.cancelled && str_eq(command->order.exec.tool, server->name))
			return command;
	return NULL;
}

static void count_down(struct startup *startup)
{
	struct plugin_info_list listing = startup->problems;

	if (--startup->waiting)
		return;
	FOR_EACH (server, startup->servers) {
		const struct command *command = server->problem ? NULL : running(startup->session, server);

		*LIST_PUSH(&startup->call->arena, listing) =
		        (struct plugin_info){server->name, command ? command->id : 0,
		                             command || server->problem ? server->problem : "it ended at once"};
	}
	call_reply(startup->call, MSG(plugin_listing, listing));
}

static void on_change(void *arg)
{
	struct starting *starting = arg;
	struct command *command = starting->command;

	if (command->state == COMMAND_WAITING)
		return;
	if (*command->refusal.text)
		starting->server->problem = arena_text(&starting->startup->call->arena, command->refusal.text);
	command_unfollow(command);
	count_down(starting->startup);
}

/* The needs in a workspace's list are asked for like a model's: a file there widens nothing. */
static void start_servers(struct startup *startup)
{
	startup->waiting = 1;
	FOR_EACH (server, startup->servers) {
		if (server->problem || running(startup->session, server))
			continue;

		struct starting *starting = arena_alloc(&startup->call->arena, sizeof(*starting));
		struct order order = {COMMAND_PLUGIN, server->exec, .from_brain = true, .quiet = true,
		                      .configured = (size_t)(server - startup->servers.at) < startup->users_own};

		*starting = (struct starting){startup, server, command_new(startup->session, &order)};
		starting->command->follower = (struct follower){.changed = on_change, .arg = starting};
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
	struct session *session = startup->session;

	session->turn_question = NULL;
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
	struct session *session = startup->session;
	struct arena *arena = &startup->call->arena;
	struct err err;

	startup->fingerprint = arena_format(arena, "%s#%s", path, digest_of(text).hex);

	struct cap cap = {CAP_PLUGINS, startup->fingerprint, LEVEL_B,
	                  "this workspace's own MCP servers, as listed below"};
	struct question question = {.level = LEVEL_B,
	                            .argv = STRS("plugins", path),
	                            .cwd = session->record.info.workspace,
	                            .caps = {&cap, 1},
	                            .diff = describe_edit((struct bytes){0}, text, arena)};

	if (str_eq(session->plugins_approved, startup->fingerprint) ||
	    !grants_decide(session, question.caps, arena).ask.n) {
		start_servers(startup);
		return;
	}
	question.text = describe_question(&question, NULL, arena);
	if (!(session->turn_question = question_ask(session, &question, on_verdict, startup, &err)))
		on_verdict(startup, NULL, &err);
}

static bool load(struct startup *startup, const char *path, int64_t max, const struct servers_context *context,
                 struct buf *text)
{
	struct err err;

	if (file_read(path, max, text, &err) &&
	    servers_parse(buf_bytes(text), context, &startup->call->arena, &startup->servers, &err))
		return true;
	if (err.code != ERR_NOT_FOUND)
		report(startup, path, &err);
	return false;
}

void on_plugins(struct peer *peer, struct call *call)
{
	OWNED(buf) struct buf users = {0}, workspaces = {0};
	struct arena *arena = &call->arena;
	struct session *session;
	struct plugins request;

	if (!CALL_READ(call, plugins, &request) || !(session = session_of(peer, call, NULL, request.token)))
		return;
	if (session->turn_question) {
		call_refuse(call, ERR_BUSY, "the user is being asked about the plug-ins");
		return;
	}

	const char *bridge = paths_program(&peer->hands->paths, "waldo-fetch", arena),
	           *path = workspaces_list(session, arena), *workspace = session->record.info.workspace;
	struct startup *startup = arena_alloc(arena, sizeof(*startup));
	struct servers_context trusted = {bridge, workspace, session->setup->request.env, session->setup->secrets};
	struct bytes clients = session->setup->request.servers;
	struct err err;

	*startup = (struct startup){session, call};
	load(startup, users_list(session, arena), SERVERS_MAX_BYTES, &trusted, &users);
	if (clients.n && !servers_parse(clients, &trusted, arena, &startup->servers, &err))
		report(startup, "the client's servers", &err);
	startup->users_own = startup->servers.n;

	/* Launchers such as npx and python -m load code from their working folder, and the folders above it. */
	FOR_EACH (server, startup->servers) {
		server->exec.cwd = server->exec.cwd ? server->exec.cwd : policy_neutral_folder();
		session_mask_variables(session, server->exec.env);
	}

	/* No larger than a question can show, through no link, and with none of the user's variables. */
	if (file_info(path).kind == FILE_REGULAR &&
	    load(startup, path, DESCRIBE_INPUT_MAX, &(struct servers_context){bridge, workspace}, &workspaces) &&
	    startup->servers.n > startup->users_own)
		ask_about(startup, path, buf_bytes(&workspaces));
	else
		start_servers(startup);
}
