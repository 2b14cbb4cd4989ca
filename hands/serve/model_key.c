/* The model_key request: has waldo-key run the user's key_command, and passes its answer to the brain unread. */
#include "hands/command/request.h"
#include "hands/sandbox/helper.h"
#include "hands/serve/serve.h"
#include "hands/session/grants.h"
#include "hands/session/turn.h"
#include "rules/lists.h"

#define PATIENCE_MS 120000
#define WORD_ENDS " \t';&|<>()`=,:"

struct relay {
	struct call *call;
	struct helper helper;
	int64_t request;
};

static void on_done(void *arg, struct frame *response, const struct err *failure)
{
	OWNED(mem) struct relay *relay = arg;

	if (response)
		call_reply(relay->call, response->message);
	else
		call_fail(relay->call, failure);
	helper_release(&relay->helper);
}

static void on_cancel(void *arg)
{
	struct relay *relay = arg;

	conn_cancel(relay->helper.conn, relay->request);
}

/* The command runs unconfined, so its variables name no place that a model may have written. */
static struct strs environment_of(const struct caller *caller, struct writable writable, bool for_aws,
                                  struct arena *arena)
{
	struct strs env = policy_less_writable(caller->authority->policy, writable, caller->authority->request.env,
	                                       VARIABLES_ALL, arena);

	FOR_EACH (secret, caller->authority->secrets)
		if (for_aws && str_starts(secret->name, "AWS_") && !env_get(env, secret->name))
			strs_add(arena, &env, arena_format(arena, "%s=%s", secret->name, secret->value));
	return env;
}

/* Adds each stretch of a command, less `quotes`, that the shell could take for an absolute path. A name may hold what
 * ends a word, so every such end is tried. */
static void add_paths(const char *command, const char *quotes, const char *home, struct arena *arena,
                      struct strs *paths)
{
	struct strs homes = STRS("~/", "$HOME/", "${HOME}/");
	OWNED(buf) struct buf plain = {0};

	for (const char *at = command; *at; at++)
		if (!strchr(quotes, *at) && !(*at == '\\' && strchr(WORD_ENDS, at[1])))
			buf_add(&plain, at, 1);
	for (const char *at = buf_text(&plain); *at; at += strcspn(at, WORD_ENDS), at += *at != '\0') {
		const char *rest = at;

		FOR_EACH (spelling, homes)
			if (str_starts(at, *spelling))
				rest = path_join(home, at + strlen(*spelling), arena);
		for (size_t n = 1; path_is_absolute(rest) && rest[n - 1]; n++)
			if (strchr(WORD_ENDS, rest[n]))
				strs_add(arena, paths, arena_copy(arena, rest, n));
	}
}

/* Nor may its own words. */
static bool check_words(const struct caller *caller, struct writable writable, const char *command, struct arena *arena,
                        struct err *err)
{
	const char *home = caller->session->hands->paths.home;
	struct strs paths = {0};

	add_paths(command, "\"'", home, arena, &paths);
	add_paths(command, "\"", home, arena, &paths); /* an apostrophe may be part of a name */

	const char *path = policy_first_writable(caller->authority->policy, writable, paths, arena);

	return !path || err_set(err, ERR_CONFIG,
	                        "it runs unconfined, and commands can write %s; move that beside config.ini", path);
}

bool on_model_key(struct peer *peer, struct call *call, struct model_key *request, struct err *err)
{
	static const struct conn_ops ops = {0};
	struct hands *hands = peer->hands;
	struct caller caller;
	struct helper helper;

	if (!caller_of(peer, NULL, request->token, &caller, err))
		return false;

	struct endpoint_list endpoints = caller.session->turn->think.endpoints;
	const struct endpoint *endpoint =
	        (uint64_t)request->endpoint < endpoints.n ? &endpoints.at[request->endpoint] : NULL;

	if (!endpoint || !endpoint->key_command)
		return err_set(err, ERR_DENIED, "this turn has no such key");

	struct writable writable = grants_writable(&caller, &call->arena);

	if (!check_words(&caller, writable, endpoint->key_command, &call->arena, err) ||
	    !caller_count_command(&caller, false, err) ||
	    !hands_note(hands, caller.session->record.info.id, "key_command", endpoint->base_url, err) ||
	    !helper_start(&helper, hands->sandbox, hands->loop,
	                  STRS(paths_program(&hands->paths, "waldo-key", &call->arena)), &ops, NULL, err))
		return false;

	struct relay *relay = xalloc(sizeof(*relay));
	struct strs env = environment_of(&caller, writable, endpoint->region != NULL, &call->arena);

	*relay = (struct relay){call, helper};
	call->on_cancel = on_cancel;
	call->arg = relay;
	relay->request = conn_request(helper.conn, MSG(key_order, endpoint->key_command, env, endpoint->region),
	                              (struct expect){on_done, .arg = relay, .deadline_ms = PATIENCE_MS});
	return true;
}
