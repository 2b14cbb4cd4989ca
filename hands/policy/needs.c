/* From what a request says it needs to capabilities, each with its level and the reason for it. */
#include <inttypes.h>
#include <strings.h>

#include "common/tools.h"
#include "hands/policy/state.h"
#include "hands/sandbox/sandbox.h"
#include "rules/host.h"
#include "rules/system.h"

enum { MAX_NEEDS = 64, MAX_NEED_BYTES = 4096 };

struct request {
	const struct policy *policy;
	const char *cwd;
	enum needs_source source;
	struct confinement level_a;
	struct arena *arena;
	struct err *err;
};

/* No shell comes between a need and us, so ~ and a leading $VARIABLE are ours to spell out. */
static const char *spell(const struct request *request, const char *text)
{
	const struct policy *policy = request->policy;
	struct strs spelled = list_expand(STRS(text), policy->spec.paths->home, policy->env, request->arena);

	return spelled.n ? spelled.at[0] : text;
}

static const char *resolve(const struct request *request, const char *text)
{
	return path_resolve(request->cwd, spell(request, text), request->arena, request->err);
}

bool policy_takes_links(const struct policy *policy, const char *folder)
{
	return path_within(folder, policy->spec.workspace) ||
	       (path_within_any(folder, policy->survey.shared) && !path_within(folder, policy->spec.paths->home));
}

/* Whether a link that a command could have made took part in leading `text` to `target`. Each step is checked
 * against the last, so a link that comes and goes meanwhile is caught too. */
static bool is_steered(const struct request *request, const char *text, const char *target)
{
	struct arena *arena = request->arena;
	const char *at = path_is_absolute(text) ? NULL : request->cwd;

	for (size_t from = strspn(text, "/"), n; (n = strcspn(text + from, "/"));
	     from += n + strspn(text + from + n, "/")) {
		const char *name = arena_copy(arena, text + from, n);
		const char *next = path_resolve(request->cwd, arena_copy(arena, text, from + n), arena, IGNORED);

		if (at && policy_takes_links(request->policy, at) && !strs_has(STRS(".", ".."), name) &&
		    !strchr(name, '\\') &&
		    !(next && str_eq(path_parent(next, arena), at) && strcasecmp(path_name(next), name) == 0))
			return true;
		at = next;
	}
	return at && !str_eq(at, target);
}

/* Any command, and any repository, can put a link in the workspace; and a command, one in /tmp. */
static bool check_unsteered(const struct request *request, const char *text, const struct cap *cap)
{
	return request->source <= NEEDS_OF_REQUEST || cap->level == LEVEL_A ||
	       !is_steered(request, spell(request, text), cap->target) ||
	       err_set(request->err, ERR_DENIED,
	               "a link that a command could have made leads %s to %s; if that is what you mean, name it itself",
	               text, cap->target);
}

static bool need_path(const struct request *request, const char *text, struct cap *cap)
{
	const char *path = resolve(request, text);

	if (path)
		*cap = classify_path(request->policy, &request->level_a, cap->kind, path, request->arena);
	return path && check_unsteered(request, text, cap);
}

static bool need_socket(const struct request *request, const char *text, struct cap *cap)
{
	const char *socket = *text == '@' ? text : resolve(request, text);

	if (socket)
		*cap = classify_socket(request->policy, socket, request->arena);
	return socket && (*text == '@' || check_unsteered(request, text, cap));
}

static bool need_host(const struct request *request, const char *text, struct cap *cap)
{
	const char *host =
	        (request->source == NEEDS_RESOLVED ? host_pattern : host_canonical)(text, request->arena, request->err);
	struct host parsed;

	if (!host)
		return false;
	*cap = (struct cap){CAP_HOST, host, LEVEL_B, "what the command can read could be sent there"};
	if (request->source == NEEDS_RESOLVED && host_parse(bytes_of(host), &parsed, IGNORED) &&
	    (host_is_loopback(&parsed) || (parsed.literal && address_classify(parsed.address) != ADDRESS_PUBLIC)))
		cap->reason =
		        host_is_loopback(&parsed) ? "another program listens there" : "it is on a private network";
	if (str_eq(host, "*"))
		cap->reason = "it is the whole network, local services too";
	else if (glob_matches("*:2375", host))
		*cap = (struct cap){CAP_HOST, host, LEVEL_C, "Docker listens on that port, and runs anything"};
	return true;
}

static bool need_secret(const struct request *request, const char *text, struct cap *cap)
{
	if (text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")])
		return err_set(request->err, ERR_INVALID,
		               "a secret's name is an environment variable's, such as GH_TOKEN");
	*cap = (struct cap){CAP_SECRET, text, LEVEL_B, "the command gets this secret from the vault"};
	return true;
}

static bool need_signal(const struct request *request, const char *text, struct cap *cap)
{
	int64_t pid = text[strspn(text, "0123456789")] || strlen(text) > 10 ? 0 : strtoll(text, NULL, 10);

	if (pid <= 0)
		return err_set(request->err, ERR_INVALID, "a signal's target is one process ID, such as \"4242\"");

	const char *name = system_process_name(pid, request->arena);

	if (!name)
		return err_set(request->err, ERR_NOT_FOUND, "there is no process %" PRId64, pid);
	*cap = (struct cap){CAP_SIGNAL, arena_format(request->arena, "%" PRId64, pid), LEVEL_B,
	                    arena_format(request->arena, "it is %s, which this command did not start", name)};
	if (str_eq(name, "waldo") || str_starts(name, "waldo-") || str_starts(name, "warden:"))
		*cap = (struct cap){CAP_SIGNAL, cap->target, LEVEL_STOP, "it is one of waldo's own processes"};
	return true;
}

static const struct need_kind {
	const char *name;
	size_t offset;
	enum cap_kind kind;
	bool (*classify)(const struct request *request, const char *text, struct cap *cap);
} need_kinds[] = {
        {"read", offsetof(struct needs, read), CAP_READ, need_path},
        {"write", offsetof(struct needs, write), CAP_WRITE, need_path},
        {"hosts", offsetof(struct needs, hosts), CAP_HOST, need_host},
        {"sockets", offsetof(struct needs, sockets), CAP_SOCKET, need_socket},
        {"secrets", offsetof(struct needs, secrets), CAP_SECRET, need_secret},
        {"signal", offsetof(struct needs, signal), CAP_SIGNAL, need_signal},
};

struct strs *needs_of_kind(struct needs *needs, enum cap_kind kind)
{
	for (size_t i = 0; i < countof(need_kinds); i++)
		if (need_kinds[i].kind == kind)
			return (void *)((char *)needs + need_kinds[i].offset);
	return NULL;
}

static void add_cap(struct cap_list *caps, struct cap cap, struct arena *arena)
{
	if (cap.level != LEVEL_A && !caps_include(*caps, &cap))
		*LIST_PUSH(arena, *caps) = cap;
}

static bool add_needs(const struct request *request, const struct need_kind *kind, const struct needs *needs,
                      struct cap_list *caps)
{
	const struct strs *texts = (const void *)((const char *)needs + kind->offset);

	if (!texts->n)
		return true;

	const char *name = request->source == NEEDS_OF_FLAGS ? flag_granting(kind->kind)
	                                                     : arena_format(request->arena, "needs.%s", kind->name);

	if (texts->n > MAX_NEEDS)
		return err_set(request->err, ERR_LIMIT, "%s has more than %d entries", name, MAX_NEEDS);
	FOR_EACH (text, *texts) {
		struct cap cap = {kind->kind, *text};

		if (!**text || strlen(*text) > MAX_NEED_BYTES)
			return err_set(request->err, ERR_INVALID, "%s has an entry that is empty or too long", name);

		bool classified = kind->classify(request, arena_text(request->arena, *text), &cap);

		if ((request->policy->spec.isolated && !system_fit(&cap, request->arena, request->err)) || !classified)
			return err_context(request->err, "%s", name);
		add_cap(caps, cap, request->arena);
	}
	return true;
}

/* Where the sandbox goes by resolved paths, the last component may be a link: that opens nothing but its removal. */
static bool is_resolved(const char *path, struct arena *arena)
{
	const char *folder = path_is_absolute(path) ? path_parent(path, arena) : NULL;

	if (!folder || !tier_holds_calls(sandbox_tier()))
		return path_is_absolute(path) && str_eq(path_resolve(NULL, path, arena, IGNORED), path);
	return !strs_has(STRS(".", ".."), path_name(path)) &&
	       str_eq(path_join(path_resolve(NULL, folder, arena, IGNORED) ?: "", path_name(path), arena), path);
}

static bool rate(struct request *request, bool read_only, struct cap *cap)
{
	const char *target = cap->target;

	if (cap->kind == CAP_READ || cap->kind == CAP_WRITE) {
		if (!is_resolved(target, request->arena))
			return false;
		if (!request->level_a.rules.n)
			policy_rules(request->policy, (struct cap_list){0}, read_only, request->arena,
			             &request->level_a);
		*cap = classify_path(request->policy, &request->level_a, cap->kind, target, request->arena);
		return true;
	}
	for (size_t i = 0; i < countof(need_kinds); i++)
		if (need_kinds[i].kind == cap->kind)
			return need_kinds[i].classify(request, target, cap) && str_eq(cap->target, target);
	return false;
}

struct cap_list policy_rate(const struct policy *policy, struct cap_list resolved, bool read_only, struct arena *arena)
{
	struct request request = {policy, policy->spec.workspace, NEEDS_RESOLVED, .arena = arena, .err = IGNORED};
	struct cap_list caps = {0};

	FOR_EACH (each, resolved) {
		struct cap cap = {each->kind, arena_text(arena, each->target)};

		if (bytes_of(cap.target).n <= MAX_NEED_BYTES && rate(&request, read_only, &cap) &&
		    system_fit(&cap, arena, IGNORED))
			add_cap(&caps, cap, arena);
	}
	return caps;
}

bool policy_classify(const struct policy *policy, const struct needs *needs, enum needs_source source, const char *cwd,
                     bool read_only, struct arena *arena, struct cap_list *caps, struct err *err)
{
	struct request request = {policy, cwd, source, .arena = arena, .err = err};

	if (needs->read.n || needs->write.n)
		policy_rules(policy, (struct cap_list){0}, read_only, arena, &request.level_a);
	for (size_t i = 0; i < countof(need_kinds); i++) {
		if (add_needs(&request, &need_kinds[i], needs, caps))
			continue;
		if (source == NEEDS_OF_FLAGS && err->code == ERR_INVALID)
			err->code = ERR_GRANT;
		return false;
	}
	if (!policy->spec.isolated)
		add_cap(caps, (struct cap){CAP_UNCONFINED, NULL, LEVEL_B, "the host tier has no sandbox"}, arena);
	else if (needs->unconfined)
		add_cap(caps, (struct cap){CAP_UNCONFINED, NULL, LEVEL_C, "it runs with all your rights, beyond undo"},
		        arena);
	if (needs->admin)
		add_cap(caps, (struct cap){CAP_ADMIN, NULL, LEVEL_C, "it runs as the administrator, beyond undo"},
		        arena);
	return true;
}
