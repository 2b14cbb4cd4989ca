#include "warden/read.h"

#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "common/os/paths.h"
#include "rules/lists.h"
#include "rules/rules.h"
#include "rules/secret_files.h"
#include "warden/claims.h"
#include "warden/loan.h"
#include "warden/net.h"
#include "warden/open.h"
#include "warden/proc.h"
#include "warden/warden.h"

#define OWN_TERMINAL makedev(5, 0)

/* A folder that Landlock has whole is in the rules of every command that this warden serves. */
static void open_if_plain(int *folder, const char *path, struct rule_list rules)
{
	OWNED(mem) char *real = *folder ? NULL : realpath(path, NULL);

	if (!real || rules_access(rules, real, NULL) != ACCESS_READ)
		return;
	FOR_EACH (rule, rules)
		if (path_within(rule->path, real) && (rule->access != ACCESS_READ || rule->screened))
			return;
	if ((*folder = open_exactly(real, O_PATH | O_DIRECTORY)) < 0)
		*folder = 0;
}

void system_folders_open(struct system_folders *folders, struct rule_list rules)
{
	open_if_plain(&folders->usr, "/usr", rules);
	open_if_plain(&folders->lib, "/lib", rules);
}

/* Spares resolving most of what programs open. -EXDEV for a path that is not, or does not stay, in there. */
static int open_in_system(const struct trap *trap, const char *path, int flags)
{
	const struct system_folders *folders = &trap->warden->post->system;
	int folder = str_starts(path, "/usr/") ? folders->usr : str_starts(path, "/lib/") ? folders->lib : 0;
	struct open_how how = {(unsigned)(flags | O_NOCTTY | O_CLOEXEC), .resolve = RESOLVE_BENEATH};

	return folder && path[strlen("/usr/")]
	               ? or_errno(syscall(SYS_openat2, folder, path + strlen("/usr/"), &how, sizeof(how)))
	               : -EXDEV;
}

/* It does not wait at a FIFO that has been removed. */
static int reopen(const struct target *target, int flags)
{
	int file = or_errno(open(fd_path(target->file).text, open_own_flags(flags) | O_NONBLOCK));

	if (file >= 0 && !(flags & O_NONBLOCK))
		fcntl(file, F_SETFL, flags);
	return file;
}

/* Another command may have moved a secret to that name since it was looked at. */
static int open_judged(const struct target *target, int flags)
{
	OWNED(fd) int file = target->nameless ? reopen(target, flags) : open_at_once(target, flags);
	struct stat info;

	return file < 0 || (fstat(file, &info) == 0 && same_file(&info, &target->info)) ? fd_take(&file) : TRAP_AGAIN;
}

/* What cannot be looked into counts as one. */
static bool begins_secret(const struct target *target)
{
	OWNED(fd) int file = open_judged(target, O_RDONLY);
	char head[SECRET_HEAD_BYTES];
	ssize_t n = file < 0 ? -1 : pread(file, head, sizeof(head), 0);

	return n < 0 || is_secret_head((struct bytes){head, (size_t)n});
}

/* A removed file goes along with its folder, where no search finds it. Only scratch space's own folder stays put. */
static bool may_have_been_moved(const struct rule *rule, const struct target *target)
{
	return target->nameless && !(rule->scratch && path_name(target->path) == target->path + strlen(rule->path) + 1);
}

bool read_finds_secret(struct trap *trap, const struct rule *rule, const struct target *target)
{
	return (rule->screened || may_have_been_moved(rule, target)) && target->exists &&
	       S_ISREG(target->info.st_mode) && (is_secret_name(target->path) || begins_secret(target)) &&
	       !claims_file(trap, target);
}

static bool is_open(struct trap *trap, struct rule_list rules, const struct target *target)
{
	const struct rule *rule;

	if (rules_access(rules, target->path, &rule) < ACCESS_READ)
		return false;
	if (rule->shared && claims_cover(trap, rule, target))
		return !target->nameless || !read_finds_secret(trap, rule, target);
	if (rule->shared && !path_within_any(target->path, trap->confinement->granted))
		return false;
	return !read_finds_secret(trap, rule, target);
}

/* There is nothing to ask or report where no grant would help. */
static bool user_could_read(const struct target *target)
{
	return !target->nameless && faccessat(target->dir, target->name, R_OK, 0) == 0;
}

static bool awaits_mask(struct trap *trap, const char *path, const struct stat *file)
{
	uint64_t version = (uint64_t)file->st_mtim.tv_sec * 1000000000 + (uint64_t)file->st_mtim.tv_nsec +
	                   (uint64_t)file->st_size + file->st_ino;

	return trap_await(trap, (struct warden_want){CAP_SECRET, path, .version = (int64_t)(version & INT64_MAX)});
}

bool read_awaits_mask(struct trap *trap, const struct target *target)
{
	return target->exists && S_ISREG(target->info.st_mode) && may_hold_secrets(target->path) &&
	       awaits_mask(trap, target->path, &target->info);
}

/* A .env may be a link to a file of any name. */
static bool link_awaits_mask(struct trap *trap, int at, const char *path, const struct stat *file)
{
	OWNED(target) struct target link = NO_TARGET;

	return resolve_text(trap, at, path, AN_ENTRY, &link) == 0 && link.exists && awaits_mask(trap, link.path, file);
}

/* Its folder, too, may have gone to where there are secrets, and taken one in. The kernel spells the name otherwise if
 * the file has been removed, or where case is folded. */
static int open_in_place(struct trap *trap, const struct target *target, int flags, bool screened)
{
	OWNED(fd) int file = open_at_once(target, flags);
	struct stat info;
	const char *path;

	if (file < 0)
		return fd_take(&file);
	if (descriptor_path(trap, file, &path) != 0)
		return -ENAMETOOLONG;
	if (!screened && str_eq(path, target->path))
		return fd_take(&file);
	bool same = fstat(file, &info) == 0 && same_file(&info, &target->info);

	return same && str_eq(path_parent(path, trap->arena), path_parent(target->path, trap->arena)) ? fd_take(&file)
	                                                                                              : TRAP_AGAIN;
}

static int file_of(struct bytes text)
{
	OWNED(fd) int fd = memfd_create("waldo", MFD_CLOEXEC);

	return fd >= 0 && handle_write(fd, text, IGNORED) && lseek(fd, 0, SEEK_SET) == 0 ? fd_take(&fd) : -ENOMEM;
}

/* What /dev/tty is depends on who opens it. */
static int open_device(struct trap *trap, const struct target *target, int flags)
{
	if (target->info.st_rdev != OWN_TERMINAL)
		return open_at_once(target, flags);
	int terminal = terminal_of(trap->warden, trap->thread);

	return terminal < 0 ? -ENXIO : or_errno(open(fd_path(terminal).text, open_own_flags(flags)));
}

static int64_t open_allowed(struct trap *trap, struct target *target, int flags)
{
	OWNED(buf) struct buf text = {0};
	const struct rule *rule;

	if (target->nameless)
		return open_give(trap, reopen(target, flags), flags);
	if (S_ISFIFO(target->info.st_mode))
		return open_special(trap, target, flags);
	if (S_ISCHR(target->info.st_mode))
		return open_give(trap, open_device(trap, target, flags), flags);
	if (!S_ISREG(target->info.st_mode))
		return S_ISSOCK(target->info.st_mode) ? -ENXIO : -EACCES;
	if (net_substitute(trap, target->path, &text) || proc_substitute(trap, target->path, &text))
		return open_give(trap, file_of(buf_bytes(&text)), flags);
	if (read_awaits_mask(trap, target))
		return TRAP_ANSWERED;
	rules_access(trap->confinement->rules, target->path, &rule);
	return open_give(trap, open_in_place(trap, target, flags, rule->screened), flags);
}

/* Any folder may be listed. */
int64_t read_target(struct trap *trap, struct target *target, int flags)
{
	int terminal = terminal_find(trap->warden, &target->info);

	if (S_ISLNK(target->info.st_mode))
		return -ELOOP;
	if (proc_is_wardens(target->path))
		return -EACCES;
	if (S_ISDIR(target->info.st_mode))
		return open_give(trap,
		                 target->nameless ? reopen(target, flags) : open_at_once(target, flags | O_DIRECTORY),
		                 flags);
	if (target->slash || (flags & O_DIRECTORY))
		return -ENOTDIR;
	if (terminal >= 0)
		return open_give(trap, or_errno(open(fd_path(terminal).text, open_own_flags(flags))), flags);
	if (target_is_in_memory(target) || is_open(trap, trap->confinement->rules, target))
		return open_allowed(trap, target, flags);
	return user_could_read(target) ? trap_deny(trap, CAP_READ, target->path) : -EACCES;
}

int64_t read_path(struct trap *trap, int at, const char *path, int lookup, int flags)
{
	OWNED(target) struct target target = NO_TARGET;
	int result = open_in_system(trap, path, flags);

	if (result >= 0 || result == -ENOENT)
		return open_give(trap, result, flags);
	if ((result = resolve_text(trap, at, path, lookup | RESOLVE_REMOVED, &target)))
		return result;
	if (may_hold_secrets(path) && !may_hold_secrets(target.path) && link_awaits_mask(trap, at, path, &target.info))
		return TRAP_ANSWERED;
	if (!target.exists)
		return loan_on_miss(trap, &target) ? TRAP_AGAIN : -ENOENT;
	return read_target(trap, &target, flags);
}

/* Landlock has the last word, so a thread that swaps the path can avoid the report, but can run only what is in the
 * command's domain. No question would help, since that domain is fixed. */
int64_t read_check_program(struct trap *trap, int at, const char *path, int lookup)
{
	OWNED(target) struct target target = NO_TARGET;
	bool is_systems = trap->warden->post->system.usr && str_starts(path, "/usr/bin/") && !strstr(path, "/.");

	if (is_systems || resolve_text(trap, at, path, lookup, &target) != 0 || !target.exists ||
	    !S_ISREG(target.info.st_mode) || !user_could_read(&target) ||
	    is_open(trap, trap->warden->first_rules, &target))
		return TRAP_CONTINUE;
	warden_deny(trap->warden, CAP_READ, target.path);
	return -EACCES;
}
