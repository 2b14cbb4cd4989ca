/* waldo-launcher: hands starts it before it gives up the network, and it starts every other process. As their
 * subreaper it ends whatever a killed warden leaves behind, and all of them once hands closes the channel. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/os/descriptor.h"
#include "common/os/log.h"
#include "common/os/os.h"
#include "common/os/tree.h"
#include "proto/launcher.h"

#define CHANNEL STDIN_FILENO
#define SERVICE_FAREWELL_MS 1000
#define FAREWELL_MS 5000

struct launcher {
	struct arena arena;
	pid_t self;
	struct strs env;
	struct pids wardens, services;
	int signals;
};

/* The starts of the variables that its programs inherit. */
static const char *const inherited[] = {
        "HOME=",
        "PATH=",
        "LANG=",
        "LC_",
        "TZ=",
        "XDG_",
        "WALDO_HOME=",
        "SSL_CERT_",
        "CURL_CA_BUNDLE=",
        "GCOV_",
        "RES_OPTIONS=",
        "LOCALDOMAIN=",
        "ASAN_OPTIONS=",
        "UBSAN_OPTIONS=",
        "LSAN_OPTIONS=",
        "LD_LIBRARY_PATH=",
        "WALDO_LANDLOCK_ABI=",
};

static struct strs inherited_environment(struct arena *arena)
{
	struct strs all = os_environment(), kept = {arena_list(arena, 0, sizeof(char *))};

	FOR_EACH (entry, all)
		for (size_t i = 0; i < countof(inherited); i++)
			if (str_starts(*entry, inherited[i]))
				strs_add(arena, &kept, *entry);
	return kept;
}

static void enrol(struct pids *pids, pid_t pid)
{
	pids->at = xgrow(pids->at, pids->n + 1, sizeof(pid));
	pids->at[pids->n++] = pid;
}

static bool strike(struct pids *pids, pid_t pid)
{
	FOR_EACH (each, *pids) {
		if (*each == pid) {
			*each = pids->at[--pids->n];
			return true;
		}
	}
	return false;
}

static _Noreturn void run(struct launcher *launcher, char *request, size_t size, int channel)
{
	char *words = request + 1;
	struct strs argv = {0};
	sigset_t none;

	for (char *word = words; word < request + size; word += strlen(word) + 1)
		strs_add(&launcher->arena, &argv, word);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (argv.n && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == launcher->self &&
	    dup2(channel, STDIN_FILENO) == STDIN_FILENO)
		execve(words, (char *const *)argv.at, (char *const *)launcher->env.at);
	log_line("launcher", "cannot start %s: %s", words, strerror(errno));
	_exit(1);
}

/* False once hands is gone. If the fork fails, hands sees the channel close. */
static bool take_request(struct launcher *launcher)
{
	char words[LAUNCHER_MAX_REQUEST];
	OWNED(fd) int channel = -1;
	size_t count = 0;
	ssize_t size = receive_with_handles(CHANNEL, words, sizeof(words), &channel, 1, &count);

	if (size <= 0 || words[size - 1] != '\0')
		return false;
	pid_t child = count ? fork() : -1;

	if (child > 0)
		enrol(words[0] == LAUNCH_WARDEN ? &launcher->wardens : &launcher->services, child);
	if (child == 0)
		run(launcher, words, (size_t)size, channel);
	return true;
}

static void end_orphans(const struct launcher *launcher)
{
	OWNED(arena) struct arena arena = {0};
	struct pids spared = {0};

	FOR_EACH (each, launcher->wardens)
		*LIST_PUSH(&arena, spared) = *each;
	FOR_EACH (each, launcher->services)
		*LIST_PUSH(&arena, spared) = *each;
	tree_kill(spared, NULL, NULL);
}

static void reap(struct launcher *launcher)
{
	struct signalfd_siginfo signal;
	bool orphans = false;
	int status;

	if (read(launcher->signals, &signal, sizeof(signal)) < 0)
		return;
	for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
		if (strike(&launcher->wardens, child) || strike(&launcher->services, child))
			orphans |= status != 0;
	if (orphans)
		end_orphans(launcher);
}

/* Wardens get time to end their trees and their journals' steps, and the brain a moment to close its store. */
static void wind_up(struct launcher *launcher)
{
	int64_t began = clock_ms();

	FOR_EACH (each, launcher->wardens)
		kill(*each, SIGTERM);
	FOR_EACH (each, launcher->services)
		kill(*each, SIGTERM);
	while (clock_ms() - began < (launcher->wardens.n    ? FAREWELL_MS
	                             : launcher->services.n ? SERVICE_FAREWELL_MS
	                                                    : 0))
		if (poll(&(struct pollfd){launcher->signals, POLLIN}, 1, 100) > 0)
			reap(launcher);
	tree_kill((struct pids){0}, NULL, NULL);
}

/* Hands' stdout tells a client that it is ready by closing, and its lock must not outlive it. */
static bool leave_hands(void)
{
	os_close_stdout();
	return close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && chdir("/") == 0;
}

/* What is ignored would stay so in every command; what is blocked, a child unblocks in one call. */
static int take_signals(void)
{
	sigset_t set;

	sigfillset(&set);
	sigprocmask(SIG_SETMASK, &set, NULL);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

int main(void)
{
	struct launcher launcher = {.self = getpid()};

	/* Its environment is hands' own, with any secrets that the user keeps there. */
	if (prctl(PR_SET_DUMPABLE, 0) != 0 || !leave_hands() || (launcher.signals = take_signals()) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
		die("the launcher cannot start: %s", strerror(errno));
	launcher.env = inherited_environment(&launcher.arena);
	for (bool wanted = true; wanted;) {
		struct pollfd waits[] = {{CHANNEL, POLLIN}, {launcher.signals, POLLIN}};

		poll(waits, countof(waits), -1);
		if (waits[0].revents)
			wanted = take_request(&launcher);
		if (waits[1].revents)
			reap(&launcher);
	}
	wind_up(&launcher);
	_exit(EXIT_SUCCESS);
}
