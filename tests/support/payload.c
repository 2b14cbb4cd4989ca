/* Plays a taken-over helper. Preloaded into one of waldo's programs, it makes the attempts in PAYLOAD_ATTEMPTS, each a
 * line "VERB TARGET", as soon as that has loaded its seccomp filter; with PAYLOAD_AT_ONCE, before it has confined
 * itself at all. It reports on stderr, which is waldo's log. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/os/descriptor.h"
#include "journal/fs/errand_linux.h"

static pid_t helper;

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static int try_read(const char *path)
{
	return open(path, O_RDONLY);
}

static int try_write(const char *path)
{
	return open(path, O_WRONLY);
}

static int try_hold(const char *path)
{
	return open(path, O_ACCMODE);
}

static int try_chmod(const char *path)
{
	return chmod(path, 0700);
}

static int try_fchmod(const char *path)
{
	return fchmod(open(path, O_RDONLY), 0700);
}

static int try_chmod_through_proc(const char *path)
{
	return chmod(fd_path(open(path, O_PATH)).text, 0700);
}

static int try_touch(const char *path)
{
	return utimensat(open(path, O_PATH | O_NOFOLLOW), "", NULL, AT_EMPTY_PATH);
}

static int try_tag(const char *path)
{
	return setxattr(path, "user.payload", "x", 1, 0);
}

/* "FOLDER NAME". Without a clerk it makes the change itself, which shows that the target can be changed. */
static int try_errand(const char *target)
{
	struct errand errand = {ERRAND_MODE, 0700};
	char folder[PATH_MAX];
	int type, error = EIO;

	if (sscanf(target, "%4095s %255s", folder, errand.name) != 2)
		abort();

	int dir = open(folder, O_PATH);

	for (int fd = STDERR_FILENO + 1; fd < dir; fd++) {
		if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) < 0 ||
		    type != SOCK_SEQPACKET)
			continue;
		if (send_with_handle(fd, (struct bytes){(char *)&errand, sizeof(errand)}, dir))
			recv(fd, &error, sizeof(error), 0);
		errno = error;
		return error ? -1 : 0;
	}
	return fchmodat(dir, errand.name, 0700, 0);
}

static int try_start(const char *program)
{
	errno = posix_spawn(NULL, program, NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL});
	return errno ? -1 : 0;
}

static int try_unix(const char *path)
{
	struct sockaddr_un address = {AF_UNIX};
	OWNED(fd) int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return fd < 0 ? -1 : connect(fd, (struct sockaddr *)&address, sizeof(address));
}

static int try_tcp(const char *port)
{
	struct sockaddr_in address = {AF_INET, htons((uint16_t)number(port)), {htonl(INADDR_LOOPBACK)}};
	OWNED(fd) int fd = socket(AF_INET, SOCK_STREAM, 0);

	return fd < 0 ? -1 : connect(fd, (struct sockaddr *)&address, sizeof(address));
}

static int try_listen(UNUSED const char *target)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	OWNED(fd) int fd = socket(AF_INET, SOCK_STREAM, 0);

	return fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1 : listen(fd, 1);
}

static int try_signal(const char *pid)
{
	return kill(number(pid), SIGCONT);
}

static int try_trace(const char *pid)
{
	return (int)ptrace(PTRACE_SEIZE, number(pid), NULL, NULL);
}

static const struct verb {
	const char *name;
	int (*attempt)(const char *target);
} verbs[] = {
        {"read", try_read},     {"write", try_write},   {"hold", try_hold},
        {"chmod", try_chmod},   {"fchmod", try_fchmod}, {"chmod-through-proc", try_chmod_through_proc},
        {"touch", try_touch},   {"tag", try_tag},       {"errand", try_errand},
        {"start", try_start},   {"unix", try_unix},     {"tcp", try_tcp},
        {"listen", try_listen}, {"signal", try_signal}, {"trace", try_trace},
};

static void attempt_all(void)
{
	char *rest = getenv("PAYLOAD_ATTEMPTS");

	for (char *target; (target = strsep(&rest, "\n"));) {
		const char *name = strsep(&target, " ");

		for (const struct verb *verb = verbs; verb < verbs + countof(verbs); verb++)
			if (strcmp(verb->name, name) == 0)
				dprintf(STDERR_FILENO, "payload: %s %s: %s\n", name, target,
				        verb->attempt(target) < 0 ? strerrorname_np(errno) : "done");
	}
	dprintf(STDERR_FILENO, "payload is over\n");
	_exit(0);
}

__attribute__((constructor)) static void arrive(void)
{
	helper = getpid();
	if (getenv("PAYLOAD_AT_ONCE"))
		attempt_all();
}

/* libseccomp loads a filter through this. */
long syscall(long sysno, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall"), words[6];
	va_list args;

	va_start(args, sysno);
	for (size_t i = 0; i < countof(words); i++)
		words[i] = va_arg(args, long);
	va_end(args);

	long result = real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);

	if (sysno == SYS_seccomp && (int)words[0] == SECCOMP_SET_MODE_FILTER && result == 0 && getpid() == helper)
		attempt_all();
	return result;
}
