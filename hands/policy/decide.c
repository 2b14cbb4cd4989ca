/* The one decision: which capabilities a request may have without a question. */
#include "hands/policy/policy.h"
#include "rules/host.h"

bool caps_have(struct cap_list caps, enum cap_kind kind)
{
	FOR_EACH (cap, caps)
		if (cap->kind == kind)
			return true;
	return false;
}

bool caps_include(struct cap_list caps, const struct cap *cap)
{
	FOR_EACH (listed, caps)
		if (listed->kind == cap->kind && (listed->target == cap->target || str_eq(listed->target, cap->target)))
			return true;
	return false;
}

static bool path_covers(const char *granted, const struct cap *cap)
{
	return granted && (str_eq(granted, cap->among) ||
	                   (path_within(cap->target, granted) && (!cap->floor || path_within(granted, cap->floor))));
}

static bool grant_covers(const struct grant *grant, const struct cap *cap)
{
	if (cap->level > LEVEL_B)
		return false;
	if (grant->kind != cap->kind)
		return grant->kind == CAP_WRITE && cap->kind == CAP_READ && path_covers(grant->target, cap);
	switch (cap->kind) {
	case CAP_READ:
	case CAP_WRITE:
		return path_covers(grant->target, cap);
	case CAP_HOST:
		return grant->target && host_covers(grant->target, cap->target);
	case CAP_SIGNAL: /* on another day the number is another process's */
		return grant->origin != GRANT_ALWAYS && str_eq(grant->target, cap->target);
	default:
		return (str_empty(grant->target) && str_empty(cap->target)) || str_eq(grant->target, cap->target);
	}
}

bool caps_cover(struct cap_list caps, const struct cap *cap)
{
	FOR_EACH (each, caps)
		if (grant_covers(&(struct grant){each->kind, each->target}, cap))
			return true;
	return false;
}

struct grant *grant_first_used(struct grant_set held, const struct cap *cap)
{
	struct grant *narrowest = NULL;

	FOR_EACH (grant, held) {
		if (grant->kind != cap->kind || !grant_covers(grant, cap))
			continue;
		if (grant->used || grant->origin == GRANT_FLAG)
			return NULL;
		if (!narrowest || bytes_of(grant->target).n > bytes_of(narrowest->target).n)
			narrowest = grant;
	}
	return narrowest;
}

/* Whether it could carry data to someone. A write can only by way of what the user's programs run. */
static bool reaches_out(const struct cap *cap)
{
	return cap->guarded || cap->kind == CAP_HOST || cap->kind == CAP_SOCKET || cap->kind == CAP_SECRET ||
	       cap->kind == CAP_UNCONFINED;
}

enum cover { UNCOVERED, COVERED_BUT_SUSPECT, COVERED };

static enum cover cover_of(struct grant_set held, const struct cap *cap, bool outside_content)
{
	enum cover best = UNCOVERED;

	FOR_EACH (grant, held) {
		if (!grant_covers(grant, cap))
			continue;
		if (!outside_content || !reaches_out(cap) || grant->used || grant->origin == GRANT_FLAG)
			return COVERED;
		best = COVERED_BUT_SUSPECT;
	}
	return best;
}

struct verdict policy_decide(struct grant_set held, struct cap_list asked, bool outside_content, struct arena *arena)
{
	struct verdict verdict = {LEVEL_A};

	FOR_EACH (cap, asked)
		if (cap->level > verdict.level)
			verdict.level = cap->level;
	FOR_EACH (cap, asked) {
		if (cap->level == LEVEL_A || (verdict.level == LEVEL_STOP && cap->level != LEVEL_STOP))
			continue;

		enum cover cover = cover_of(held, cap, outside_content);

		if (cover != COVERED)
			*LIST_PUSH(arena, verdict.ask) = *cap;
		verdict.by_provenance |= cover == COVERED_BUT_SUSPECT;
	}
	return verdict;
}
