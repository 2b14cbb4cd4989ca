/* A command's rules as access entries. The workspace is granted to its container for good; every
 * other path is lent to a capability, so that another command in the same container gains nothing.
 * An AppContainer's access check takes no notice of deny entries, so a folder with a closed path in
 * it is granted child by child. */
#include "hands/sandbox/win32.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "rules/lists.h"
#include "rules/rules.h"
#include "rules/system.h"

struct applying {
	struct ledger *ledger;
	const struct launch *launch;
	struct arena *arena;
	struct containment *containment;
};

/* Toolchains and caches are large, and every command has them, so their trees are rewritten only once. */
static bool is_lasting(const struct applying *applying, const char *path, enum access access)
{
	return access != ACCESS_LIST && file_info(path).kind == FILE_FOLDER &&
	       !path_within_any(path, applying->launch->confinement.granted);
}

static bool give(const struct applying *applying, const char *path, enum access access, struct err *err)
{
	if (access != ACCESS_LIST && str_eq(path, applying->launch->step.workspace))
		return ledger_grant(applying->ledger, applying->containment->sid, path, access, err);

	const char *capability =
	        ledger_lend(applying->ledger, path, access, is_lasting(applying, path, access), applying->arena, err);

	if (capability)
		strs_add(applying->arena, &applying->containment->capabilities, capability);

	/* A folder on PATH may be an administrator's, or on FAT. The command is only the less able for it. */
	return capability || access != ACCESS_WRITE;
}

static bool open_up(const struct applying *applying, const char *path, enum access access, struct err *err)
{
	struct rule_list rules = applying->launch->confinement.rules;
	enum file_kind kind = file_info(path).kind;
	struct strs names = {0};

	if ((kind != FILE_REGULAR && kind != FILE_FOLDER) || rules_access(rules, path, NULL) < access)
		return true;
	if (kind == FILE_REGULAR || rules_least_below(rules, path) >= access)
		return give(applying, path, access, err);
	give(applying, path, ACCESS_LIST, err);
	if (!folder_list(path, applying->arena, &names, err))
		return access != ACCESS_WRITE;
	FOR_EACH (name, names)
		if (!open_up(applying, path_join(path, *name, applying->arena), access, err))
			return false;
	return true;
}

static bool add_network(const struct network *network, struct arena *arena, struct containment *containment,
                        struct err *err)
{
	if (network->hosts.n && !network->everything)
		return err_set(err, ERR_INVALID,
		               "on Windows a command has the whole network or none; ask for the host \"*\"");
	if (network->everything) {
		strs_add(arena, &containment->capabilities, CAPABILITY_INTERNET);
		strs_add(arena, &containment->capabilities, CAPABILITY_PRIVATE_NETWORK);
	}
	return true;
}

bool rules_apply(struct ledger *ledger, const struct launch *launch, struct arena *arena,
                 struct containment *containment, struct err *err)
{
	const struct applying applying = {ledger, launch, arena, containment};
	struct rule_list rules = launch->confinement.rules;
	const char *workspace = launch->step.workspace;

	/* A read-only session has a container of its own, which was never given the right to write. So has a
	 * new folder under an old name, since the old one still admits its container wherever it went. */
	const char *purpose =
	        arena_format(arena, "%s %" PRId64 " %s", access_name((int)rules_least_below(rules, workspace)),
	                     file_index(workspace), workspace);

	if (!add_network(&launch->confinement.network, arena, containment, err) ||
	    !(containment->sid = ledger_container(ledger, purpose, arena, err)))
		return false;

	/* Every AppContainer may read these already. */
	struct strs system = list_entries(system_layout()->readable, (struct strs){0}, arena);

	FOR_EACH (rule, rules)
		if ((rule->access == ACCESS_WRITE ||
		     (rule->access == ACCESS_READ && !path_within_any(rule->path, system))) &&
		    !open_up(&applying, rule->path, rule->access, err))
			return false;
	return true;
}
