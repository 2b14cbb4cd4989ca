/* Which loan a call concerns. The folders come from the command's environment, so each is held to its rules: nothing is
 * lent that the command may not read, nor put anywhere but in scratch space. */
#include "warden/loan.h"

#include <limits.h>
#include <sys/file.h>

#include "common/os/paths.h"
#include "rules/lists.h"
#include "rules/rules.h"
#include "warden/farm.h"
#include "warden/warden.h"

extern const char rules_data_loans_txt[];

enum { HASH_DIGITS = 64, ACTION_OUTPUT_AT = sizeof("v1 ") + HASH_DIGITS };

struct loan {
	const char *program, *way, *own, *users;
};

struct loans {
	struct loan *at;
	size_t n;
};

/* With the folders as the list spells them. */
static struct loans listed(struct arena *arena)
{
	struct strs lines = list_entries(rules_data_loans_txt, (struct strs){0}, arena);
	struct loans loans = {0};

	FOR_EACH (line, lines) {
		struct strs words = strs_split(*line, " ", arena);

		*LIST_PUSH(arena, loans) = (struct loan){words.at[0], words.at[1], words.at[2], words.at[3]};
	}
	return loans;
}

static const char *spelled(struct trap *trap, const char *folder)
{
	struct strs paths =
	        list_expand(STRS(folder), trap->confinement->home, trap->warden->order.launch.env, trap->arena);

	return paths.n ? paths.at[0] : NULL;
}

static bool is_screened_anywhere(struct rule_list rules, const char *folder)
{
	const struct rule *above;

	rules_access(rules, folder, &above);
	FOR_EACH (rule, rules)
		if (rule->screened && (rule == above || path_within(rule->path, folder)))
			return true;
	return false;
}

static bool open_farm(struct trap *trap, const struct loan *loan, struct farm *farm)
{
	struct rule_list rules = trap->confinement->rules;
	const char *own = spelled(trap, loan->own), *users = spelled(trap, loan->users);
	bool repos = str_eq(loan->way, "repos");
	const struct rule *rule;

	if (!own || !users || strstr(own, "/..") || rules_access(rules, own, &rule) < ACCESS_WRITE || !rule->scratch ||
	    str_eq(own, rule->path) || rules_least_below(rules, own) < ACCESS_WRITE)
		return false;
	users = finder_find(&(struct finder){trap->arena}, users).path;
	*farm = (struct farm){trap->arena,
	                      rule->path,
	                      own,
	                      users,
	                      .depth = str_eq(loan->way, "index") ? 2 : repos,
	                      .copies = repos,
	                      .open = rules_least_below(rules, users) >= ACCESS_READ,
	                      .screened = is_screened_anywhere(rules, users)};
	return true;
}

/* As for any change in scratch space: meanwhile no folder moves out of there, into the workspace. */
static bool lock(const struct trap *trap, int how)
{
	return !trap->warden->scratch_locked && flock(trap->warden->post->scratch_lock, how) == 0;
}

static bool unlock(const struct trap *trap, bool result)
{
	flock(trap->warden->post->scratch_lock, LOCK_UN);
	return result;
}

/* Where one loan lies inside another, the outer leaves out the entry that holds it. */
static const char *entry_with_loan(struct loans loans, const struct loan *outer, struct arena *arena)
{
	size_t n = strlen(outer->own) + 1;

	FOR_EACH (inner, loans)
		if (inner != outer && path_within(inner->own, outer->own))
			return arena_copy(arena, inner->own + n, strcspn(inner->own + n, "/"));
	return NULL;
}

void loan_before_exec(struct trap *trap, const char *program)
{
	struct loans loans = listed(trap->arena);
	struct farm farm;

	FOR_EACH (loan, loans) {
		if (!str_eq(loan->program, path_name(program)) || str_eq(loan->way, "actions") ||
		    !open_farm(trap, loan, &farm) || !lock(trap, LOCK_SH))
			continue;
		farm.omitted = entry_with_loan(loans, loan, trap->arena);
		farm_refresh(&farm);
		unlock(trap, true);
	}
}

/* An action's entry names its output, which Go looks for without opening it. */
static bool copy_action(const struct farm *farm, const char *entry)
{
	OWNED(fd) int file = open_exactly(path_join(farm->users, entry, farm->arena), O_RDONLY | O_NONBLOCK);
	char output[HASH_DIGITS + 1] = "";

	if (file < 0 || pread(file, output, HASH_DIGITS, ACTION_OUTPUT_AT) != HASH_DIGITS ||
	    strspn(output, "0123456789abcdef") != HASH_DIGITS)
		return false;
	return farm_copy(farm, arena_format(farm->arena, "%.2s/%s-d", output, output)) && farm_copy(farm, entry);
}

bool loan_on_miss(struct trap *trap, const struct target *missing)
{
	if (strlen(missing->name) != HASH_DIGITS + strlen("-a") || !str_eq(missing->name + HASH_DIGITS, "-a"))
		return false;

	struct loans loans = listed(trap->arena);
	struct farm farm;

	FOR_EACH (loan, loans)
		if (str_eq(loan->way, "actions") && open_farm(trap, loan, &farm) && farm.open &&
		    path_within(missing->path, farm.own) && lock(trap, LOCK_SH))
			return unlock(trap, copy_action(&farm, missing->path + strlen(farm.own) + 1));
	return false;
}

static bool split(struct trap *trap, const struct farm *farm, const char *path)
{
	return lock(trap, LOCK_EX) && unlock(trap, farm_split(farm, path));
}

/* `mkdir -p` goes on from inside each folder, and Java from its real path: either would be in the user's by then. */
void loan_on_failed_mkdir(struct trap *trap, uint64_t address, const struct target *target)
{
	char text[PATH_MAX];
	const char *path = target->path ?: text, *caches = env_get(trap->warden->order.launch.env, "WALDO_CACHES");

	if (!caches || (!target->path && trap_read_text(trap, address, text, sizeof(text))) ||
	    !path_within(path, caches))
		return;

	struct loans loans = listed(trap->arena);
	struct farm farm;

	FOR_EACH (loan, loans)
		if (path_within(path, spelled(trap, loan->own) ?: caches) && open_farm(trap, loan, &farm) && farm.open)
			split(trap, &farm, path + strlen(farm.own));
}

static bool caller_is(struct trap *trap, const char *program)
{
	OWNED(fd)
	int file = openat(trap->warden->post->proc, arena_format(trap->arena, "%d/comm", trap->thread),
	                  O_RDONLY | O_CLOEXEC);
	char name[32] = "";

	return read(file, name, sizeof(name) - 1) > 0 && str_eq(name, arena_format(trap->arena, "%s\n", program));
}

/* The change may have come by way of a link, and then lands in the private cache once that is gone. If it comes
 * straight from the cache's own program, that is the wrapper's dry run, which wants a plain no. */
int loan_on_refusal(struct trap *trap, const struct target *target)
{
	struct loans loans = listed(trap->arena);
	bool quiet = false;
	struct farm farm;

	FOR_EACH (loan, loans) {
		if (target->nameless || !open_farm(trap, loan, &farm) || !farm.open ||
		    !path_within(target->path, farm.users))
			continue;
		if (split(trap, &farm, target->path + strlen(farm.users)))
			return TRAP_AGAIN;
		quiet |= !str_eq(loan->way, "programs") && caller_is(trap, loan->program);
	}
	return quiet ? -EACCES : 0;
}
