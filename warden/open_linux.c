/* The calls that open or run files. A command's own Landlock domain can write nothing but harmless devices, so an open
 * for writing that is let through can do no harm, whatever its path has become by then. One that only reads could. */
#include "warden/open.h"

#include <limits.h>
#include <signal.h>
#include <time.h>

#include "rules/lists.h"
#include "rules/rules.h"
#include "warden/claims.h"
#include "warden/edit.h"
#include "warden/guard.h"
#include "warden/loan.h"
#include "warden/warden.h"

#define UNNAMED (O_TMPFILE & ~O_DIRECTORY)
#define CHANGING (O_ACCMODE | O_CREAT | O_TRUNC)
#define PATIENCE_NS 100000000

int open_own_flags(int flags)
{
	return (flags & ~(O_CREAT | O_EXCL | O_NOFOLLOW)) | O_NOCTTY | O_CLOEXEC;
}

static bool only_reads(int flags)
{
	return (flags & O_ACCMODE) == O_RDONLY;
}

int64_t open_give(struct trap *trap, int file, int flags)
{
	return file < 0 ? file : trap_give(trap, file, flags & O_CLOEXEC);
}

/* Slower, but the command does not go on until the warden's copy is closed. */
static int64_t give_up(struct trap *trap, int file, int flags)
{
	OWNED(fd) int own = file;

	return file < 0 ? file : trap_add(trap, own, flags & O_CLOEXEC);
}

/* Running a file that the warden still had open would give ETXTBSY. */
static int64_t give_written(struct trap *trap, int file, int flags, mode_t mode)
{
	return (mode & 0111 ? give_up : open_give)(trap, file, flags);
}

struct slow_open {
	int file, flags;
};

static void slow_open_free(void *arg)
{
	OWNED(mem) struct slow_open *slow = arg;

	close(slow->file);
}

static void wake(UNUSED int signal)
{
}

int open_briefly(int at, const char *path, int flags)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = gettid()};
	sigset_t alarm, before;
	timer_t timer;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL) != 0 ||
	    timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
		return -errno;
	timer_settime(timer, 0, &(struct itimerspec){{0, PATIENCE_NS}, {0, PATIENCE_NS}}, NULL);
	pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
	int file = or_errno(openat(at, path, flags));

	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return file;
}

/* Wakes now and then to see whether the caller lives, so as not to stand at a FIFO in a dead one's name. */
static int64_t open_slowly(struct trap *trap, void *arg)
{
	const struct slow_open *slow = arg;
	int file;

	do
		file = open_briefly(AT_FDCWD, fd_path(slow->file).text, open_own_flags(slow->flags));
	while (file == -EINTR && trap_is_waiting(trap));
	return give_up(trap, file, slow->flags); /* or a FIFO might have one reader too many */
}

int64_t open_special(struct trap *trap, struct target *target, int flags)
{
	mode_t kind = target->info.st_mode & S_IFMT;
	int failure = target_open(target);

	if (failure || (target->info.st_mode & S_IFMT) != kind)
		return TRAP_AGAIN;
	struct slow_open *slow = xalloc(sizeof(*slow));

	*slow = (struct slow_open){fd_take(&target->file), flags};
	return trap_offload(trap, open_slowly, slow_open_free, slow);
}

static int64_t open_device(struct trap *trap, struct target *target, int flags)
{
	int terminal = terminal_find(trap->warden, &target->info);
	const struct rule *rule;

	if (terminal >= 0)
		return open_give(trap, or_errno(open(fd_path(terminal).text, open_own_flags(flags))), flags);
	if (rules_access(trap->confinement->rules, target->path, &rule) < ACCESS_WRITE || rule->shared)
		return trap_deny(trap, CAP_WRITE, target->path);
	return str_eq(rule->path, target->path) ? read_target(trap, target, flags) : open_special(trap, target, flags);
}

/* By way of /dev/fd. */
static int64_t reopen_nameless(struct trap *trap, struct target *target, int flags)
{
	const struct rule *rule;

	rules_access(trap->confinement->rules, target->path, &rule);
	if (!target_is_in_memory(target) && (!S_ISREG(target->info.st_mode) || !edit_permits_removed(trap, target) ||
	                                     read_finds_secret(trap, rule, target)))
		return -EACCES;
	return open_give(trap, or_errno(open(fd_path(target->file).text, open_own_flags(flags))), flags);
}

static int64_t open_unnamed(struct trap *trap, const struct target *folder, const struct opening *call)
{
	const struct rule *rule;

	if (rules_access(trap->confinement->rules, folder->path, &rule) < ACCESS_WRITE)
		return trap_deny(trap, CAP_WRITE, folder->path);
	mode_t mask = edit_borrow_umask(trap);
	int file = or_errno(openat(folder->dir, folder->name, call->flags | O_NOFOLLOW | O_CLOEXEC, call->mode));

	umask(mask);
	if (file >= 0 && rule->shared)
		claim(trap, file, "", false);
	return give_written(trap, file, call->flags, call->mode);
}

static int through_guard(struct trap *trap, int file)
{
	return file < 0 ? file : or_errno(guard_created(trap->warden->guard, file));
}

static int64_t create(struct trap *trap, const struct target *target, const struct opening *call)
{
	struct edit edit = {{CHANGE_CREATE, .opens = true, .only_reads = only_reads(call->flags)}, target};
	int file = edit_begin(trap, &edit);

	if (file < 0)
		return file;
	mode_t mask = edit_borrow_umask(trap);

	file = blanks_use(trap, target, S_IFREG | (call->mode & ~trap->warden->umask), open_own_flags(call->flags));
	if (file < 0)
		file = or_errno(
		        openat(target->dir, target->name, open_own_flags(call->flags) | O_CREAT | O_EXCL, call->mode));
	umask(mask);
	file = through_guard(trap, file);
	if (edit.recorded && file >= 0 && trap->warden->streak.ends)
		identify(file, "", &trap->warden->streak.made);
	if (edit_end(trap, &edit, file) == -EEXIST && !(call->flags & O_EXCL))
		return TRAP_AGAIN;
	return give_written(trap, file, call->flags, call->mode);
}

int open_at_once(const struct target *target, int flags)
{
	int file = or_errno(openat(target->dir, target->name, open_own_flags(flags) | O_NOFOLLOW | O_NONBLOCK));

	if (file >= 0 && !(flags & O_NONBLOCK))
		fcntl(file, F_SETFL, flags);
	return file == -ENOENT || file == -ELOOP || file == -ENXIO ? TRAP_AGAIN : file;
}

static int64_t open_existing(struct trap *trap, struct target *target, int flags)
{
	struct edit edit = {
	        {CHANGE_WRITE, .opens = true, .only_reads = only_reads(flags), .appends = only_appends(trap, flags)},
	        target};
	int failure;

	switch (target->info.st_mode & S_IFMT) {
	case S_IFREG:
		if ((flags & O_ACCMODE) == O_RDWR && !(flags & O_TRUNC) && read_awaits_mask(trap, target))
			return TRAP_ANSWERED;
		if ((failure = edit_begin(trap, &edit)))
			return failure;
		return give_written(trap, edit_end(trap, &edit, through_guard(trap, open_at_once(target, flags))),
		                    flags, target->info.st_mode);
	case S_IFIFO:
		return (failure = edit_permit(trap, target)) ? failure : open_special(trap, target, flags);
	case S_IFCHR:
		return open_device(trap, target, flags);
	case S_IFDIR:
		return -EISDIR;
	case S_IFLNK:
		return -ELOOP;
	case S_IFSOCK:
		return -ENXIO;
	default:
		return trap_deny(trap, CAP_WRITE, target->path);
	}
}

static int64_t open_to_change(struct trap *trap, const struct opening *call)
{
	OWNED(target) struct target target = NO_TARGET;
	int flags = call->flags;
	bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
	int lookup =
	        (exclusive || (flags & O_NOFOLLOW) ? AT_SYMLINK_NOFOLLOW : 0) | (flags & O_CREAT ? RESOLVE_ENTRY : 0);
	int failure = resolve_text(trap, call->at, call->path, lookup | call->lookup, &target);

	if (failure)
		return failure;
	if (target.slash && !target.dotted && (flags & O_CREAT))
		return -EISDIR;
	if (!target.exists)
		return (flags & O_CREAT) ? create(trap, &target, call) : -ENOENT;
	if (exclusive)
		return -EEXIST;
	if ((target.slash || (flags & O_DIRECTORY)) && !S_ISDIR(target.info.st_mode))
		return -ENOTDIR;
	if (flags & UNNAMED)
		return target.nameless ? -ENOENT : open_unnamed(trap, &target, call);
	if ((flags & CHANGING) == O_CREAT)
		return S_ISDIR(target.info.st_mode) ? -EISDIR : read_target(trap, &target, flags);
	if (target.nameless)
		return reopen_nameless(trap, &target, flags);
	return open_existing(trap, &target, flags);
}

int64_t open_any(struct trap *trap, const struct opening *call)
{
	int flags = call->flags;

	glimpse_begin(trap);
	if (!(flags & CHANGING))
		return read_path(trap, call->at, call->path,
		                 call->lookup | (flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0), flags);
	/* Landlock asks for no right at all in this mode, which still truncates, and serves for a device's ioctls. */
	if ((flags & O_ACCMODE) == O_ACCMODE || ((flags & O_CREAT) && (flags & O_DIRECTORY)))
		return -EINVAL;
	edit_expect(trap);
	return open_to_change(trap, call);
}

/* Here the flags are in a register, where no other thread can change them. */
static int64_t open_at(struct trap *trap, int at, uint64_t path, uint64_t flags, uint64_t mode)
{
	char text[PATH_MAX];
	int access = (int)flags & O_ACCMODE;
	int failure = flags & O_PATH ? TRAP_CONTINUE : trap_read_text(trap, path, text, sizeof(text));

	if (failure)
		return failure;
	if ((access == O_WRONLY || access == O_RDWR) && str_eq(text, "/dev/null"))
		return TRAP_CONTINUE;
	return open_any(trap, &(struct opening){at, text, (int)flags, (mode_t)mode & ALLPERMS});
}

static int64_t on_openat(struct trap *trap)
{
	return open_at(trap, (int)trap->args[0], trap->args[1], trap->args[2], trap->args[3]);
}

static int64_t on_exec(struct trap *trap)
{
	bool relative = trap->number == SYS_execveat;
	int lookup = relative ? (int)ARG(4) & (AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) : 0;
	char path[PATH_MAX];

	if (trap_read_text(trap, ARG(relative), path, sizeof(path)) != 0)
		return TRAP_CONTINUE;
	if (globs_match(STRS("/*/sudo", "/*/doas", "/*/su", "/*/pkexec"), path) && access(path, X_OK) == 0)
		warden_deny(trap->warden, CAP_ADMIN, path); /* it runs, but only to say that it has no privilege */
	loan_before_exec(trap, path);
	glimpse_expect(trap, path);
	return read_check_program(trap, relative ? AT(0) : AT_FDCWD, path, lookup);
}

static int64_t on_umask(struct trap *trap)
{
	trap->warden->umask_thread = 0;
	return TRAP_CONTINUE;
}

#ifdef SYS_open
static int64_t on_open(struct trap *trap)
{
	return open_at(trap, AT_FDCWD, trap->args[0], trap->args[1], trap->args[2]);
}

static int64_t on_creat(struct trap *trap)
{
	return open_at(trap, AT_FDCWD, trap->args[0], O_WRONLY | O_CREAT | O_TRUNC, trap->args[1]);
}
#endif

static const struct call_rule rules[] = {
        {SYS_execve, on_exec},
        {SYS_execveat, on_exec},
        {SYS_openat, .when = {ARG_BITS(2, O_PATH, O_PATH)}},
        {SYS_openat, .when = {ARG_BITS(2, CHANGING | O_DIRECTORY, O_DIRECTORY)}},
        {SYS_openat, on_openat},
        {SYS_openat2, on_openat2},
        {SYS_umask, on_umask},
#ifdef SYS_open
        {SYS_open, on_open},
        {SYS_creat, on_creat},
#endif
};

const struct call_rules open_rules = {rules, countof(rules)};
