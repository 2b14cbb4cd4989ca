#include "common/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void handle_release(os_handle *handle)
{
	int saved = errno;

	if (*handle != NO_HANDLE)
		close((int)*handle);
	*handle = NO_HANDLE;
	errno = saved;
}

/* An inherited descriptor may be non-blocking without our asking. */
static bool worth_retrying(os_handle handle, short events)
{
	if (errno == EAGAIN)
		return poll(&(struct pollfd){(int)handle, events}, 1, -1) >= 0 || errno == EINTR;
	return errno == EINTR;
}

bool handle_write(os_handle handle, struct bytes bytes, struct err *err)
{
	while (bytes.n) {
		ssize_t n = write((int)handle, bytes.at, bytes.n);

		if (n >= 0)
			bytes = (struct bytes){bytes.at + n, bytes.n - (size_t)n};
		else if (!worth_retrying(handle, POLLOUT))
			return err_system(err, "cannot write");
	}
	return true;
}

int64_t handle_read(os_handle handle, void *into, size_t n, struct err *err)
{
	ssize_t got;

	do
		got = read((int)handle, into, n);
	while (got < 0 && worth_retrying(handle, POLLIN));
	if (got < 0)
		err_system(err, "cannot read");
	return got;
}

bool handle_is_pipe(os_handle handle)
{
	struct stat st;

	return fstat((int)handle, &st) == 0 && S_ISFIFO(st.st_mode);
}

bool handle_is_terminal(os_handle handle)
{
	return isatty((int)handle);
}

os_handle os_stdio(enum os_stdio which)
{
	return which;
}

static void leave_without_core(int number)
{
	_exit(128 + number);
}

/* Not being dumpable holds wherever cores go, and ends with exec, so a command gets the user's own settings.
 *
 * A warden must read its commands' memory, and keeps waldo-tool and waldo-fetch dumpable. Those exit on a fatal signal
 * instead. Where no handler can run, a limit of 1 is too small for a file, and is the one value that stops a pipe. */
static void forbid_cores(void)
{
	static const int fatal[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
	                            SIGFPE,  SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
	static char stack[64 * KIB];
	struct sigaction leave = {.sa_handler = leave_without_core, .sa_flags = SA_ONSTACK}, former;

	if (prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_GET_DUMPABLE) == 0)
		return;
	setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
	sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL);
	for (size_t i = 0; i < countof(fatal); i++)
		if (sigaction(fatal[i], NULL, &former) == 0 && former.sa_handler == SIG_DFL)
			sigaction(fatal[i], &leave, NULL);
}

struct strs os_init(int argc, char **argv)
{
	forbid_cores();

	/* Otherwise the next file opened would be taken for a standard stream. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			die("cannot open /dev/null");
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (sodium_init() < 0)
		die("libsodium cannot start");
	return (struct strs){(const char **)argv, (size_t)argc};
}

struct strs os_environment(void)
{
	struct strs env = {(const char **)environ};

	while (env.at && env.at[env.n])
		env.n++;
	return env;
}

int os_umask(void)
{
	mode_t mask = umask(0777);

	umask(mask);
	return (int)mask;
}

int64_t os_pid(void)
{
	return getpid();
}

const char *os_name(void)
{
	return "Linux";
}

enum err_code os_last_error(char *text, size_t size)
{
	static const enum err_code codes[] = {
	        [ENOENT] = ERR_NOT_FOUND,
	        [EACCES] = ERR_DENIED,
	        [EPERM] = ERR_DENIED,
	        [ENOSPC] = ERR_LIMIT,
	        [EDQUOT] = ERR_LIMIT,
	        [EFBIG] = ERR_LIMIT,
	        [EMFILE] = ERR_LIMIT,
	        [EEXIST] = ERR_CONFLICT,
	        [EAGAIN] = ERR_BUSY,
	        [EBUSY] = ERR_BUSY,
	        [EPIPE] = ERR_CLOSED,
	        [ECONNRESET] = ERR_CLOSED,
	        [ECONNREFUSED] = ERR_UNAVAILABLE,
	        [ETIMEDOUT] = ERR_TIMEOUT,
	};
	int error = errno;

	snprintf(text, size, "%s", strerror(error));
	errno = error;
	return (size_t)error < countof(codes) ? codes[error] : ERR_FAILED;
}

static int64_t microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_us(void)
{
	return microseconds(CLOCK_MONOTONIC);
}

int64_t clock_uptime_ms(void)
{
	return microseconds(CLOCK_BOOTTIME) / 1000;
}

int64_t clock_unix_ms(void)
{
	return microseconds(CLOCK_REALTIME) / 1000;
}

void clock_sleep_us(int64_t us)
{
	nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
}

void os_close_stdout(void)
{
	OWNED(handle) os_handle nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2((int)nothing, STDOUT_FILENO);
}
