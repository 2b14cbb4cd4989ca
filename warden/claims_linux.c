#include "warden/claims.h"

#include "rules/rules.h"
#include "rules/secret_files.h"

static const char *key_of(struct trap *trap, int dir, const char *name)
{
	struct statx info;

	if (!identify(dir, name, &info))
		return NULL;
	return arena_format(trap->arena, "made:%u:%u:%llu:%lld.%u", info.stx_dev_major, info.stx_dev_minor,
	                    info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
}

static bool is_claimed(struct trap *trap, int dir, const char *name)
{
	const char *key = key_of(trap, dir, name);

	return trap_recall_from(trap, trap->confinement->claims, key) || trap_recall(trap, key);
}

static bool is_entry_of(const struct rule *rule, const struct target *target)
{
	return rule->shared && target->name == target->path + strlen(rule->path) + 1;
}

static const char *entry_above(struct trap *trap, const struct rule *rule, const struct target *target)
{
	size_t stem = strlen(rule->path) + 1;

	return arena_copy(trap->arena, target->path, stem + strcspn(target->path + stem, "/"));
}

/* An entry that is younger than the file may have taken the name of the one that held it. */
static bool was_below(const char *entry_path, const struct target *removed)
{
	struct statx file, entry;

	if (!identify(removed->file, "", &file) || !identify(AT_FDCWD, entry_path, &entry) || !S_ISDIR(entry.stx_mode))
		return false;
	return entry.stx_btime.tv_sec != file.stx_btime.tv_sec ? entry.stx_btime.tv_sec < file.stx_btime.tv_sec
	                                                       : entry.stx_btime.tv_nsec <= file.stx_btime.tv_nsec;
}

bool claims_cover(struct trap *trap, const struct rule *rule, const struct target *target)
{
	if (str_eq(target->path, rule->path))
		return false;
	if (target->nameless ? claims_file(trap, target) : !target->exists && is_entry_of(rule, target))
		return true;
	const char *entry = entry_above(trap, rule, target);

	return is_claimed(trap, AT_FDCWD, entry) && (!target->nameless || was_below(entry, target));
}

bool claims_file(struct trap *trap, const struct target *target)
{
	return target->nameless ? is_claimed(trap, target->file, "") : is_claimed(trap, target->dir, target->name);
}

void claim(struct trap *trap, int dir, const char *name, bool lasting)
{
	const struct confinement *confinement = trap->confinement;

	trap_remember_in(trap, lasting ? confinement->claims : confinement->commons, key_of(trap, dir, name));
}

void claim_arrival(struct trap *trap, const struct target *target)
{
	const struct rule *rule;

	rules_access(trap->confinement->rules, target->path, &rule);
	if (is_entry_of(rule, target))
		claim(trap, target->dir, target->name, true);
	else if (rule->screened && !rule->shared && (is_secret_name(target->path) || may_hold_secrets(target->path)))
		claim(trap, target->dir, target->name, false);
}

void claim_departure(struct trap *trap, const struct target *target)
{
	const struct rule *rule;

	rules_access(trap->confinement->rules, target->path, &rule);
	if (!target->exists || !is_entry_of(rule, target))
		return;
	claim(trap, target->dir, target->name, false);
	trap_forget_in(trap, trap->confinement->claims, key_of(trap, target->dir, target->name));
}
