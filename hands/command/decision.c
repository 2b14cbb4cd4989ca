#include "hands/command/decision.h"

#include "hands/sandbox/tier.h"
#include "hands/session/describe.h"
#include "hands/session/grants.h"
#include "hands/session/secrets.h"
#include "rules/host.h"

/* The first of its secrets that the user did not tie to `way`, a host or a socket. */
static const char *untied_secret(const struct decision *decision, const struct cap *way)
{
	struct secret_list vault = decision->request->caller.authority->secrets;

	FOR_EACH (cap, decision->caps) {
		const struct secret *secret = cap->kind == CAP_SECRET ? vault_find(vault, cap->target) : NULL;
		bool tied = false;

		if (!secret || (way->kind != CAP_HOST && way->kind != CAP_SOCKET))
			continue;
		FOR_EACH (host, secret->hosts)
			tied |= way->kind == CAP_HOST && host_covers(*host, way->target);
		if (!tied)
			return secret->name;
	}
	return NULL;
}

bool decision_check_secrets(const struct decision *decision, struct err *err)
{
	const struct authority *authority = decision->request->caller.authority;

	if (authority->vault_fault && caps_have(decision->caps, CAP_SECRET))
		return err_set(err, ERR_DENIED, "%s", authority->vault_fault);
	FOR_EACH (cap, decision->caps) {
		const char *untied = untied_secret(decision, cap);

		if (cap->kind == CAP_SECRET && !vault_find(authority->secrets, cap->target))
			return err_set(err, ERR_NOT_FOUND,
			               "the vault has no secret %s; the user can add it with `waldo secret set`",
			               cap->target);
		if (untied)
			return err_set(err, ERR_DENIED,
			               "the secret %s goes only with the hosts that the user tied to it, not with %s",
			               untied, cap->target);
	}
	return true;
}

static bool takes_standing(const struct decision *decision, const struct cap *cap)
{
	const struct request *request = decision->request;

	if (cap->kind == CAP_WRITE && request->caller.planning)
		return false;
	if (cap->level == LEVEL_C && request->caller.is_brain)
		return false; /* else every step would ask for the PIN; the model can still name the need */
	if (request->kind == REQUEST_PLUGIN || (request->offline && cap->kind != CAP_READ && cap->kind != CAP_WRITE))
		return false;
	return !caps_include(decision->caps, cap) && !untied_secret(decision, cap);
}

static bool classify(struct decision *decision, struct arena *arena, struct err *err)
{
	const struct request *request = decision->request;
	const struct authority *authority = request->caller.authority;
	const char *base = request->configured ? authority->site.workspace : request->exec.cwd;

	if (!policy_classify(authority->policy, &request->exec.needs,
	                     request->configured ? NEEDS_OF_CONFIG : NEEDS_OF_REQUEST, base, decision->read_only, arena,
	                     &decision->caps, err))
		return false;
	FOR_EACH (cap, authority->standing)
		if (takes_standing(decision, cap))
			*LIST_PUSH(arena, decision->caps) = *cap;
	return decision_check_secrets(decision, err);
}

/* What the user approves at level C must be all that the command is ever told. */
static bool check_level_c(const struct request *request, struct err *err)
{
	if (request->exec.background)
		return err_set(err, ERR_DENIED, "a level C command cannot be a background job");
	if (request->caller.is_brain && request->kind == REQUEST_PLAIN &&
	    (request->exec.more_input || request->exec.input.n > DESCRIBE_INPUT_MAX))
		return err_set(err, ERR_DENIED, "a level C command takes no more input than its question can show");
	return true;
}

bool decide(const struct request *request, struct arena *arena, struct decision *decision, struct err *err)
{
	*decision = (struct decision){request, .read_only = request->caller.read_only || request->unwatched};
	if (!request->unwatched && !classify(decision, arena, err))
		return false;
	decision->verdict = grants_decide(&request->caller, decision->caps, arena);
	if (decision->verdict.level == LEVEL_STOP)
		return err_set(err, ERR_DENIED, "refused, whoever asks: %s",
		               describe_caps(decision->verdict.ask, true, arena));
	if (decision->verdict.level == LEVEL_C)
		return check_level_c(request, err);
	if (!decision->verdict.ask.n)
		decision->allowed_by = grants_source(&request->caller, decision->caps);
	else if (request->configured)
		decision->allowed_by = "config";
	return true;
}

struct question decision_question(const struct decision *decision, struct arena *arena)
{
	const struct request *request = decision->request;
	const struct session *session = request->caller.session;
	struct question question = {
	        .call = request->exec.call,
	        .level = decision->verdict.level,
	        .argv = request->shown,
	        .cwd = request->exec.cwd,
	        .caps = decision->verdict.ask,
	        .diff = masked_by(session->secrets->own, bytes_of(request->diff), arena),
	        .model_why = session_masked(session, bytes_of(request->exec.needs.why), arena),
	        .source = decision->verdict.by_provenance ? session->record.outside : NULL,
	        .wants_password = caps_have(decision->caps, CAP_ADMIN) && tier_admin_takes_password(),
	};
	const char *text = describe_question(&question, request->kind == REQUEST_PLAIN ? &request->exec : NULL, arena);

	question.text = masked_by(session->secrets->own, bytes_of(text), arena);
	return question;
}

static bool needs_no_more_than(const struct decision *decision, bool isolated, struct cap_list standing)
{
	const struct authority *first = decision->request->caller.authority;

	FOR_EACH (cap, decision->caps)
		if (caps_include(first->standing, cap) && !caps_include(standing, cap))
			return false;
	return first->isolated || !isolated;
}

bool decision_rests_on_flags(const struct decision *decision)
{
	return !needs_no_more_than(decision, true, (struct cap_list){0});
}

bool decision_is_within(const struct decision *decision, const struct authority *authority)
{
	return authority->client == decision->request->caller.authority->client &&
	       needs_no_more_than(decision, authority->isolated, authority->standing);
}

/* Not what a client's own command may read, or its plug-in: that is closed to the model still. */
bool decision_learn_secrets(const struct decision *decision, const struct caller *caller, struct err *err)
{
	bool models = decision->request->caller.is_brain && !decision->request->configured &&
	              decision_is_within(decision, caller->authority);

	return secrets_learn(caller, models ? decision->caps : (struct cap_list){0}, err);
}

const char *decision_outside(const struct decision *decision, struct arena *arena)
{
	struct cap_list ways = {0};

	if (decision->request->kind == REQUEST_PLUGIN)
		return arena_format(arena, "the plug-in %s", decision->request->exec.tool);
	FOR_EACH (cap, decision->caps)
		if (cap->kind == CAP_HOST || cap->kind == CAP_SOCKET || cap->kind == CAP_ADMIN ||
		    cap->kind == CAP_UNCONFINED)
			*LIST_PUSH(arena, ways) = *cap;
	return ways.n ? arena_format(arena, "a command with %s", describe_caps(ways, false, arena)) : NULL;
}
