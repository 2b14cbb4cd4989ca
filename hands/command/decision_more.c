/* The second stage again, for a command that has reached for more while it runs. */
#include "hands/command/decision.h"
#include "hands/session/grants.h"

/* A remembered folder is given whole, and need not be the scope. */
static struct cap as_remembered(const struct caller *caller, const struct cap *cap, struct arena *arena)
{
	struct cap_list standing = grants_standing(caller, arena), folders = {0};

	FOR_EACH (grant, standing)
		if (path_is_absolute(cap->target) && caps_cover((struct cap_list){grant, 1}, cap))
			*LIST_PUSH(arena, folders) = (struct cap){cap->kind, grant->target};
	folders = policy_rate(caller->authority->policy, folders, caller->read_only, arena);
	return folders.n && folders.at->level == LEVEL_B ? *folders.at : *cap;
}

/* A command at level C has only what the user is shown, and a plug-in has nothing by the flags. */
static bool withholds(const struct decision *decision, const struct cap *cap)
{
	const struct request *request = decision->request;

	return decision->verdict.level == LEVEL_C ||
	       (request->kind == REQUEST_PLUGIN && caps_cover(request->caller.authority->standing, cap));
}

/* A name and its private address are one host, so it is not someone new if either is not. */
static bool is_familiar(const struct decision *earlier, struct cap_list reached, struct arena *arena)
{
	FOR_EACH (cap, reached)
		if (caps_cover(earlier->caps, cap) ||
		    !grants_decide(&earlier->request->caller, (struct cap_list){cap, 1}, arena).ask.n)
			return true;
	return false;
}

/* The user's search service may be on their own network: the last of `reached` is its name, and the first its address.
 */
static bool is_configured_service(const struct decision *earlier, struct cap_list reached)
{
	return earlier->request->configured && earlier->request->kind == REQUEST_TOOL && reached.n == 2 &&
	       reached.at[1].kind == CAP_HOST && caps_cover(earlier->caps, &reached.at[1]);
}

bool decide_more(const struct decision *earlier, struct cap_list reached, struct arena *arena,
                 struct decision *decision)
{
	const struct caller *caller = &earlier->request->caller;
	bool configured = is_configured_service(earlier, reached);

	*decision = (struct decision){earlier->request, .read_only = earlier->read_only};
	decision->verdict.level = earlier->verdict.level == LEVEL_C ? LEVEL_C : LEVEL_B;
	FOR_EACH (cap, earlier->caps)
		*LIST_PUSH(arena, decision->caps) = *cap;
	FOR_EACH (cap, earlier->asked)
		*LIST_PUSH(arena, decision->asked) = *cap;
	FOR_EACH (cap, reached) {
		if (cap->level == LEVEL_B && caps_cover(decision->caps, cap))
			continue;

		struct verdict verdict = grants_decide(caller, (struct cap_list){cap, 1}, arena);
		bool excused = configured || (verdict.by_provenance && is_familiar(earlier, reached, arena));
		bool asks = (verdict.ask.n && !excused) || withholds(earlier, cap);

		if (cap->level != LEVEL_B || (cap->kind == CAP_WRITE && caller->read_only) ||
		    !decision_may_have(earlier, cap))
			return false;
		*LIST_PUSH(arena, decision->caps) =
		        asks ? policy_scope(caller->authority->policy, cap, earlier->asked, earlier->read_only, arena)
		             : as_remembered(caller, cap, arena);
		if (asks)
			*LIST_PUSH(arena, decision->asked) = *LIST_PUSH(arena, decision->verdict.ask) =
			        decision->caps.at[decision->caps.n - 1];
		decision->verdict.by_provenance |= verdict.by_provenance && !excused;
	}
	decision->allowed_by = decision->verdict.ask.n ? NULL : configured ? "config" : "grant";
	return decision->caps.n > earlier->caps.n;
}
