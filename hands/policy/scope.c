/* How much a question offers, when a command has reached for one file or one port. */
#include "hands/policy/state.h"
#include "rules/host.h"

extern const char rules_data_wide_folders_txt[];

enum { ENOUGH_FOLDERS = 4 };

static bool is_wide(const struct policy *policy, struct strs listed, const char *folder, struct arena *arena)
{
	const char *above = path_parent(folder, arena);

	return !above || path_within(policy->spec.paths->home, folder) || path_within(policy->spec.workspace, folder) ||
	       strs_has(listed, folder) || strs_has(listed, path_join(above, "*", arena));
}

/* The highest folder on the way that is about one thing, or the repository within that. */
static const char *folder_for(const struct policy *policy, const char *path, struct arena *arena)
{
	struct strs listed = policy_paths(policy, rules_data_wide_folders_txt, (struct strs){0}, arena);
	const char *highest = path, *repository = NULL;

	if (policy->survey.repository && path_within(path, policy->survey.repository))
		return policy->survey.repository;
	for (; !is_wide(policy, listed, path, arena); path = path_parent(highest = path, arena))
		if (file_info(path_join(path, ".git", arena)).kind != FILE_MISSING)
			repository = path;
	return repository ?: highest;
}

/* As under `grep -r ~`, where a question for each folder would be no kindness. */
static const char *or_folder_above(const char *folder, struct cap_list has, struct arena *arena)
{
	const char *above = path_parent(folder, arena);
	int beside = 0;

	FOR_EACH (cap, has)
		beside += cap->kind == CAP_READ && !cap->floor && str_eq(path_parent(cap->target, arena), above);
	return beside >= ENOUGH_FOLDERS && *path_name(above) ? above : folder;
}

struct cap policy_scope(const struct policy *policy, const struct cap *cap, struct cap_list has, bool read_only,
                        struct arena *arena)
{
	struct cap wider = *cap;

	if (cap->kind == CAP_HOST)
		wider.target = host_scope(cap->target, arena);
	else if (cap->kind == CAP_READ || cap->kind == CAP_WRITE)
		wider.target = cap->guarded ? cap->among ?: cap->floor : folder_for(policy, cap->target, arena);
	if (cap->kind == CAP_READ && !cap->floor)
		wider.target = or_folder_above(wider.target, has, arena);

	struct cap_list rated = policy_rate(policy, (struct cap_list){&wider, 1}, read_only, arena);

	if (rated.n && cap->kind == CAP_HOST)
		rated.at->reason = who_listens(cap->target, arena) ?: rated.at->reason;
	return rated.n && rated.at->level == LEVEL_B && caps_cover(rated, cap) ? *rated.at : *cap;
}
