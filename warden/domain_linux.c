/* From rules to Landlock rulesets. Landlock only adds rights, to a file and all below it, so a folder that holds
 * a closed path is given as its open children instead. */
#include "warden/domain.h"

#include <dirent.h>
#include <sodium.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "rules/rules.h"
#include "warden/resolve.h"

#define RIGHTS_NAMES (RIGHTS_WRITE & ~(RIGHTS_RUN | RIGHTS_DEVICE | RIGHT_TRUNCATE))

static void allow_tree(const struct ruleset *ruleset, struct rule_list rules, int file, const char *path);

static void allow_children(const struct ruleset *ruleset, struct rule_list rules, int dir, const char *path)
{
	int listing = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = listing < 0 ? NULL : fdopendir(listing);

	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_type == DT_LNK || str_eq(entry->d_name, ".") || str_eq(entry->d_name, ".."))
			continue;
		OWNED(mem) char *child = xformat("%s/%s", path[1] ? path : "", entry->d_name);

		if (rules_access(rules, child, NULL) < ACCESS_READ)
			continue;
		OWNED(fd) int file = openat(dir, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		if (file >= 0)
			allow_tree(ruleset, rules, file, child);
	}
	closedir(folder);
}

static void allow_tree(const struct ruleset *ruleset, struct rule_list rules, int file, const char *path)
{
	if (rules_least_below(rules, path) >= ACCESS_READ)
		ruleset_allow(ruleset, file, RIGHTS_RUN);
	else
		allow_children(ruleset, rules, file, path);
}

/* The rules that hold at or below `rule`, so that each child is not compared with all the others. */
static struct rule_list rules_from(struct rule_list rules, const struct rule *rule, struct arena *arena)
{
	struct rule_list below = {0};

	FOR_EACH (each, rules)
		if (path_within(each->path, rule->path))
			*LIST_PUSH(arena, below) = *each;
	return below;
}

/* Whether all that the command may make under the rule will be readable. */
static bool allow_rule(const struct ruleset *ruleset, struct rule_list rules, const struct rule *rule)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(fd) int file = open_exactly(rule->path, O_PATH);
	struct stat info;

	if (file < 0 || fstat(file, &info) != 0)
		return rule->access < ACCESS_WRITE || path_within(rule->path, "/dev");
	if (S_ISCHR(info.st_mode) && rule->access == ACCESS_WRITE) {
		ruleset_allow(ruleset, file, RIGHTS_DEVICE);
		return true;
	}
	struct rule_list below = rules_from(rules, rule, &arena);
	bool whole = rules_least_below(below, rule->path) >= ACCESS_READ;

	if (!whole)
		ruleset_allow(ruleset, file, RIGHTS_LIST);
	allow_tree(ruleset, below, file, rule->path);
	return rule->access < ACCESS_WRITE || (whole && S_ISDIR(info.st_mode));
}

/* Rights are inherited, so one LIST rule serves for all those inside it. */
static bool is_listed_already(struct rule_list rules, const struct rule *rule)
{
	FOR_EACH (each, rules)
		if (each < rule && each->access >= ACCESS_LIST && path_within(rule->path, each->path))
			return true;
	return false;
}

static void allow_exactly(const struct ruleset *ruleset, const char *path, uint64_t rights)
{
	OWNED(fd) int file = open_exactly(path, O_PATH);

	if (file >= 0)
		ruleset_allow(ruleset, file, rights);
}

static bool build(struct domain *domain, struct rule_list rules, int abi, struct err *err)
{
	if (!ruleset_open(&domain->ruleset, abi, true, err))
		return false;
	FOR_EACH (rule, rules) {
		if (rule->access >= ACCESS_READ)
			domain->partial |= !allow_rule(&domain->ruleset, rules, rule);
		else if (rule->access == ACCESS_LIST && !is_listed_already(rules, rule))
			allow_exactly(&domain->ruleset, rule->path, RIGHTS_LIST);
	}
	return true;
}

/* For a path that is yet to be made, or replaced: the nearest folder above it. */
static void allow_above(const struct ruleset *ruleset, const char *path, uint64_t rights)
{
	OWNED(mem) char *above = xstrdup(path);

	for (char *slash; (slash = strrchr(above, '/')) && slash[1];) {
		slash[slash == above] = '\0';
		OWNED(fd) int folder = open_exactly(above, O_PATH | O_DIRECTORY);

		if (folder >= 0) {
			ruleset_allow(ruleset, folder, rights);
			return;
		}
	}
}

/* With `movable`, the folder itself may be removed or renamed, which Landlock asks its parent about. */
static void allow_writing(const struct ruleset *ruleset, const char *path, bool movable)
{
	OWNED(fd) int file = open_exactly(path, O_PATH);
	struct stat info;
	bool exists = file >= 0 && fstat(file, &info) == 0;

	if (exists)
		ruleset_allow(ruleset, file, RIGHTS_WRITE);
	if (exists && S_ISDIR(info.st_mode) && movable)
		allow_above(ruleset, path, RIGHTS_NAMES);
	if (exists ? !S_ISDIR(info.st_mode) && !S_ISCHR(info.st_mode) : !path_within(path, "/dev"))
		allow_above(ruleset, path, RIGHTS_WRITE);
}

static bool is_wardens_concern(struct rule_list rules, const struct rule *rule, const char *cache)
{
	if (rule->access == ACCESS_LIST)
		return !is_listed_already(rules, rule);
	return rule->access != ACCESS_NONE && !path_within(rule->path, cache);
}

/* The warden's folders beside the rules. Hands has made them. */
static struct strs own_folders(const struct launch *launch, const char *cache, struct arena *arena)
{
	const char *commons = launch->confinement.commons;
	struct strs folders = {0};

	strs_add(arena, &folders, cache);
	if (launch->step.journals)
		strs_add(arena, &folders, launch->step.journals);
	if (commons)
		strs_add(arena, &folders, arena_copy(arena, commons, (size_t)(strrchr(commons, '/') - commons)));
	return folders;
}

static bool is_movable(const struct launch *launch, const struct rule *rule)
{
	return !rule->scratch && !rule->shared && !str_eq(rule->path, launch->step.workspace);
}

bool domain_of_warden(const struct launch *launch, const char *cache, int abi, struct ruleset *ruleset, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct rule_list rules = launch->confinement.rules;
	struct strs folders = own_folders(launch, cache, &arena);

	if (!ruleset_open(ruleset, abi, false, err))
		return false;
	FOR_EACH (rule, rules) {
		if (!is_wardens_concern(rules, rule, cache))
			continue;
		if (rule->access == ACCESS_WRITE)
			allow_writing(ruleset, rule->path, is_movable(launch, rule));
		else
			allow_exactly(ruleset, rule->path, rule->access == ACCESS_READ ? RIGHTS_RUN : RIGHTS_LIST);
	}
	FOR_EACH (folder, folders)
		ruleset_allow_path(ruleset, *folder, RIGHTS_WRITE);
	ruleset_allow_path(ruleset, "/proc", RIGHTS_READ);
	ruleset_allow_path(ruleset, "/etc/resolv.conf", RIGHTS_READ);
	ruleset_allow_path(ruleset, "/dev/pts", RIGHTS_DEVICE);
	return true;
}

/* Landlock binds to inodes, and keeps their numbers from being reused. A missing path that may be written rests
 * on whichever folder is above it, so that matches nothing. */
static void describe(struct buf *out, const char *path, enum access access, bool movable)
{
	struct stat info = {0};

	if (lstat(path, &info) != 0 && access == ACCESS_WRITE && !path_within(path, "/dev"))
		randombytes_buf(&info.st_ino, sizeof(info.st_ino));
	buf_add(out, (uint64_t[]){info.st_dev, info.st_ino, access, movable}, 4 * sizeof(uint64_t));
	buf_add(out, path, strlen(path) + 1);
}

struct domain_key domain_key(const struct launch *launch, const char *cache)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf described = {0};
	struct rule_list rules = launch->confinement.rules;
	struct strs folders = own_folders(launch, cache, &arena);
	struct domain_key key;

	FOR_EACH (rule, rules)
		if (is_wardens_concern(rules, rule, cache))
			describe(&described, rule->path, rule->access, is_movable(launch, rule));
	FOR_EACH (folder, folders)
		describe(&described, *folder, ACCESS_WRITE, false);
	crypto_generichash(key.hash, sizeof(key.hash), (const unsigned char *)described.at, described.n, NULL, 0);
	return key;
}

/* The files that allow_tree would find. */
static void describe_tree(struct buf *out, struct rule_list rules, const char *path, struct arena *arena)
{
	struct strs names = {0};
	struct err ignored;

	describe(out, path, ACCESS_READ, false);
	if (rules_least_below(rules, path) >= ACCESS_READ)
		return;
	folder_list(path, arena, &names, &ignored);
	FOR_EACH (name, names) {
		const char *child = arena_format(arena, "%s/%s", path[1] ? path : "", *name);

		if (rules_access(rules, child, NULL) >= ACCESS_READ)
			describe_tree(out, rules, child, arena);
	}
}

/* All that a command's ruleset rests on, less the inodes in domain_key: had one of those changed, hands would have
 * chosen another warden. */
static void describe_rules(struct buf *out, struct rule_list rules, const char *cache)
{
	OWNED(arena) struct arena arena = {0};

	FOR_EACH (rule, rules) {
		buf_add(out, (uint8_t[]){(uint8_t)rule->access, rule->hides_dotfiles}, 2);
		buf_add(out, rule->path, strlen(rule->path) + 1);
		if (rule->access < ACCESS_READ)
			continue;
		struct rule_list below = rules_from(rules, rule, &arena);

		if (path_within(rule->path, cache) || rules_least_below(below, rule->path) < ACCESS_READ)
			describe_tree(out, below, rule->path, &arena);
	}
}

bool domain_of_command(struct rule_list rules, const char *cache, int abi, struct domain *domain, struct err *err)
{
	OWNED(buf) struct buf basis = {0};

	describe_rules(&basis, rules, cache);
	if (basis.n && basis.n == domain->basis.n && memcmp(basis.at, domain->basis.at, basis.n) == 0)
		return true;
	domain_release(domain);
	if (!build(domain, rules, abi, err))
		return false;
	buf_add(&domain->basis, basis.at, basis.n);
	return true;
}

void domain_release(struct domain *domain)
{
	ruleset_release(&domain->ruleset);
	buf_release(&domain->basis);
	domain->partial = false;
}
