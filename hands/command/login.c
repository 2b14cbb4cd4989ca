#include "hands/command/login.h"

#include "common/digest.h"
#include "common/os/file.h"
#include "common/os/ipc.h"

static const struct decision *decision_in(const struct login *login)
{
	return permit_decision(login->outcome->permit);
}

bool login_is_changing(const struct login *login)
{
	return login->patience && login->lock != NO_HANDLE;
}

static void end_change(void *arg)
{
	struct login *login = arg;

	if (!login_is_changing(login))
		return;
	timer_stop(login->patience);
	handle_release(&login->lock);
	login->changed(login->arg);
}

/* A server takes a refresh token that is used twice for a stolen one, and each session has its own waldo-fetch. */
static bool begin_change(struct login *login, struct arena *arena, struct err *err)
{
	const struct request *request = decision_in(login)->request;
	const char *path = arena_format(arena, "%s/login-%s.lock", request->caller.session->hands->paths.state,
	                                digest_of(bytes_of(request->exec.login)).hex);

	if (login->outcome->news.cancelled || login_is_changing(login))
		return err_set(err, ERR_CANCELLED, "the login cannot be changed now");
	if (!file_lock(path, false, &login->lock, err))
		return false;
	timer_set(login->patience, LOGIN_CHANGE_MS);
	return true;
}

bool login_find(const struct caller *caller, const char *name, struct arena *arena, struct secret *found,
                struct err *err)
{
	struct secret_list all;
	bool loaded =
	        vault_load_all(&caller->session->hands->paths, caller->authority->request.vault_key, arena, &all, err);

	*found = *(vault_find(all, name) ?: &(struct secret){0});
	return loaded;
}

static bool take(struct login *login, struct call *call, const struct login_take *asked, struct err *err)
{
	const struct request *request = decision_in(login)->request;
	struct secret found;

	if (!login_find(&request->caller, request->exec.login, &call->arena, &found, err) ||
	    (asked->to_change && !begin_change(login, &call->arena, err)))
		return false;
	call_reply(call, MSG(login_stored, found.value));
	return true;
}

/* A plug-in is given the login's host unasked, so that must be one which the user's own command was allowed. */
static bool keep(const struct login *login, const struct login_keep *given, struct arena *arena, struct err *err)
{
	OWNED(handle) os_handle lock = NO_HANDLE;
	const struct decision *decision = decision_in(login);
	const struct request *request = decision->request;
	const struct paths *paths = &request->caller.session->hands->paths;
	struct bytes key = request->caller.authority->request.vault_key;
	struct secret_list all;

	if (!*given->value || strlen(given->value) > VAULT_MAX_VALUE)
		return err_set(err, ERR_LIMIT, "a login is at most 64 KiB");
	if (!vault_lock(paths, &lock, err) || !vault_load_all(paths, key, arena, &all, err))
		return false;

	struct secret *entry = (struct secret *)vault_find(all, request->exec.login);

	if (request->kind != REQUEST_PLUGIN) {
		*(entry = entry ?: LIST_PUSH(arena, all)) = (struct secret){request->exec.login};
		if (given->host && caps_cover(decision->caps, &(struct cap){CAP_HOST, given->host}))
			strs_add(arena, &entry->hosts, given->host);
	} else if (!entry || !str_eq(entry->value, given->old)) {
		return err_set(err, ERR_CONFLICT, "the user has logged out, or in again");
	}
	entry->value = given->value;

	/* A renewal is no act of the user's, and its session may hold a key that they have given up since. */
	return vault_save(paths, request->kind == REQUEST_PLUGIN ? vault_present_key(paths, key) : key, all, err);
}

static void on_request(void *arg, struct call *call)
{
	struct login *login = arg;
	struct login_take asked;
	struct login_keep given;
	struct err err;

	if (MSG_TAKE(call->frame.message, login_take, &asked, &call->arena)) {
		if (!take(login, call, &asked, &err))
			call_fail(call, &err);
	} else if (CALL_READ(call, login_keep, &given)) {
		if (!given.value || keep(login, &given, &call->arena, &err))
			call_reply(call, MSG(ok));
		else
			call_fail(call, &err);
		end_change(login);
	}
}

static void on_closed(void *login, UNUSED const struct err *why)
{
	end_change(login);
}

bool login_open(struct login *login, const struct run_outcome *outcome, loop_fn *changed, void *arg, os_handle *theirs,
                struct err *err)
{
	static const struct conn_ops ops = {.request = on_request, .closed = on_closed};
	struct loop *loop = permit_decision(outcome->permit)->request->caller.session->hands->loop;
	os_handle ends[2];

	if (!ipc_pair(ends, err))
		return false;
	*login = (struct login){outcome,   changed,
	                        arg,       conn_new(loop, ends[0], &ops, login),
	                        NO_HANDLE, timer_new(loop, end_change, login)};
	*theirs = ends[1];
	return true;
}

void login_release(struct login *login)
{
	if (!login->conn)
		return;
	handle_release(&login->lock);
	conn_free(login->conn);
	timer_free(login->patience);
}
