/* From a launch to a running program. The child shares the warden's memory until it execs, which spares copying
 * page tables. */
#include "warden/spawn.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "common/os/descriptor.h"
#include "common/os/process.h"
#include "warden/domain.h"
#include "warden/net_copies.h"
#include "warden/proc.h"
#include "warden/spawner.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

#define CHILD_STACK (64 * KIB)
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define EXIT_UNSTARTED 125

struct spawn {
	struct warden *warden;
	const struct ruleset *ruleset; /* NULL: unconfined */
	struct finding_list findings;

	const char *failed; /* what did, with `error` */
	int error;
};

static _Noreturn __attribute__((no_sanitize("address"))) void leave(int status)
{
	for (;;)
		syscall(SYS_exit_group, status);
}

static bool step(struct spawn *spawn, bool done, const char *what)
{
	if (!done) {
		spawn->failed = what;
		spawn->error = errno;
	}
	return done;
}

static bool lower_limit(int resource, int64_t soft, int64_t hard)
{
	struct rlimit limit;

	if (soft <= 0)
		return true;
	if (getrlimit(resource, &limit) != 0)
		return false;
	if ((rlim_t)hard < limit.rlim_max)
		limit.rlim_max = (rlim_t)hard;
	if ((rlim_t)soft < limit.rlim_cur)
		limit.rlim_cur = (rlim_t)soft;
	return setrlimit(resource, &limit) == 0;
}

/* The kernel counts a user's threads, not a tree's, so those that run now are added. RLIMIT_DATA spares the vast
 * reservations of Go, Java and V8, which RLIMIT_AS would not. */
static bool apply_limits(const struct limits *limits)
{
	struct sysinfo system = {0};
	int64_t threads = limits->processes && sysinfo(&system) == 0 ? limits->processes + system.procs : 0;

	return lower_limit(RLIMIT_CPU, limits->cpu_seconds, limits->cpu_seconds + 1) &&
	       lower_limit(RLIMIT_DATA, limits->memory, limits->memory) &&
	       lower_limit(RLIMIT_FSIZE, limits->file_size, limits->file_size) &&
	       lower_limit(RLIMIT_NPROC, threads, threads);
}

static bool take_stdio(const struct warden *warden)
{
	if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) != 0)
		return false;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(warden->post->stdio[fd], fd) != fd)
			return false;
	return true;
}

static int exec_from_path(char *const argv[], char *const env[], const char *folders)
{
	int error = ENOENT;

	for (const char *end; folders; folders = *end ? end + 1 : NULL) {
		char path[PATH_MAX];

		end = strchrnul(folders, ':');
		if (snprintf(path, sizeof(path), "%.*s%s%s", (int)(end - folders), folders, end > folders ? "/" : "",
		             argv[0]) >= (int)sizeof(path))
			continue;
		if (access(path, F_OK) != 0) /* which, unlike execve, is not trapped */
			continue;
		execve(path, argv, env);
		if (errno == EACCES)
			error = EACCES;
		else if (errno != ENOENT)
			return errno;
	}
	return error;
}

static _Noreturn void run_program(const struct launch *launch)
{
	char *const *argv = (char *const *)launch->argv.at, *const *env = (char *const *)launch->env.at;
	const char *folders = env_get(launch->env, "PATH");
	bool searched = *argv[0] && !strchr(argv[0], '/');
	char line[512];
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (!searched)
		execve(argv[0], argv, env);
	int error = searched ? exec_from_path(argv, env, folders ? folders : DEFAULT_PATH) : errno;
	int n = snprintf(line, sizeof(line), "%.400s: %s\n", argv[0],
	                 searched && error == ENOENT ? "command not found" : strerrordesc_np(error));

	if (write(STDERR_FILENO, line, (size_t)n) < 0)
		leave(EXIT_UNSTARTED);
	leave(error == ENOENT ? STATUS_NO_PROGRAM : STATUS_NOT_RUNNABLE);
}

/* The warden waits until it is released, so nothing before that may be a call that is trapped, and nothing after it may
 * use `spawn`. */
static int child_main(void *arg)
{
	struct spawn *spawn = arg;
	struct warden *warden = spawn->warden;
	const struct launch *launch = &warden->order.launch;

	warden->command = getpid();
	bool ready =
	        step(spawn, setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "starting a session") &&
	        step(spawn, chdir(launch->cwd) == 0, launch->cwd) &&
	        (!spawn->ruleset || step(spawn, ruleset_enforce(spawn->ruleset), "entering a Landlock domain")) &&
	        step(spawn, take_stdio(warden), "setting up standard streams") &&
	        step(spawn, !launch->terminal || ioctl(STDOUT_FILENO, TIOCSCTTY, 0) == 0, "taking the terminal") &&
	        step(spawn, setrlimit(RLIMIT_NOFILE, &warden->post->descriptors) == 0 && apply_limits(&launch->limits),
	             "setting limits");

	if (!ready)
		leave(EXIT_UNSTARTED);
	if (warden->order.canary)
		probe_command(warden, spawn->findings);
	if (spawn->ruleset)
		spawner_release(warden->post->spawner);
	run_program(launch);
}

/* The probe makes calls that the warden must answer, so it needs memory of its own. */
static void start_child(void *arg)
{
	struct spawn *spawn = arg;
	struct warden *warden = spawn->warden;
	_Alignas(max_align_t) char stack[CHILD_STACK];

	if (!warden->order.canary) {
		if (clone(child_main, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, spawn) < 0)
			step(spawn, false, "starting a process");
	} else if ((warden->command = fork()) == 0) {
		child_main(spawn);
	} else {
		step(spawn, warden->command > 0, "starting a process");
	}
	ASAN_UNPOISON_MEMORY_REGION(stack, sizeof(stack)); /* the child's frames never returned */
}

/* A confined child starts on the spawner's thread. It inherits its umask, since that call would be trapped. */
static bool launch_child(struct spawn *spawn, struct spawner *spawner, struct err *err)
{
	const char *wanted = spawn->warden->order.launch.umask;
	mode_t own = wanted ? umask((mode_t)strtol(wanted, NULL, 8)) : 0;

	if (spawner)
		spawner_run(spawner, start_child, spawn);
	else
		start_child(spawn);
	if (wanted)
		umask(own);
	if (!spawn->failed)
		return true;
	if (spawn->warden->command > 0)
		waitpid(spawn->warden->command, NULL, 0);
	errno = spawn->error;
	return err_system(err, "%s", spawn->failed);
}

bool spawn_unconfined(struct warden *warden, struct err *err)
{
	return launch_child(&(struct spawn){warden}, NULL, err);
}

/* The spawner comes between the two, so that commands inherit the warden's domain but not its filter. */
static bool confine_warden(struct warden *warden, struct err *err)
{
	OWNED(ruleset) struct ruleset ruleset = {.fd = -1};
	struct post *post = warden->post;

	post->scratch_lock = open(warden->order.scratch_lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (!domain_of_warden(&warden->order, &ruleset, err))
		return false;
	if (!capabilities_shed() || !ruleset_enforce(&ruleset))
		return err_system(err, "entering a Landlock domain");
	post->copies = post->takes_descriptors ? NULL : copies_new();
	post->filter = filter_of_command((warden->order.launch.confinement.network.everything ? TRAIT_ALL_NETWORK : 0) |
	                                         (landlock_abi() >= LANDLOCK_SCOPES_ABI ? TRAIT_SCOPED : 0) |
	                                         (post->copies ? TRAIT_COPIES : 0),
	                                 &post->arena);
	proc_claim_tree(warden);
	post->spawner = spawner_new(&post->filter, &post->listener, err);
	return post->spawner && (filter_warden() || err_system(err, "installing a seccomp filter"));
}

bool spawn_confined(struct warden *warden, struct err *err)
{
	const struct confinement *confinement = &warden->order.launch.confinement;
	struct post *post = warden->post;
	struct spawn spawn = {warden, &post->domain.ruleset};

	if ((!post->spawner && !confine_warden(warden, err)) ||
	    !domain_of_command(confinement->rules, &post->domain, err))
		return false;
	if (post->domain.partial)
		blanks_offer(&post->blanks, confinement->commons, &post->domain.ruleset);
	if (warden->order.canary)
		spawn.findings = probe_warden(warden);
	return launch_child(&spawn, post->spawner, err);
}
