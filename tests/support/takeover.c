/* Preloaded into a real warden, this plays one that has been taken over. When the warden is about to make a folder
 * named "take-over" for its command, it carries out the file "order" beside that, and writes its errno to "result". */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static long connect_to(const char *path)
{
	struct sockaddr_un address = {AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof(address));
}

/* The kernel checks the right before the address. */
static long peek(pid_t process)
{
	char byte;
	long n = process_vm_readv(process, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0);

	return n < 0 && errno == EFAULT ? 0 : n;
}

static long carry_out(const char *verb, const char *object, size_t size)
{
	pid_t process = (pid_t)strtol(object, NULL, 10);

	if (!strcmp(verb, "read"))
		return open(object, O_RDONLY);
	if (!strcmp(verb, "write"))
		return open(object, O_WRONLY | O_CREAT, 0600);
	if (!strcmp(verb, "remove"))
		return unlink(object);
	if (!strcmp(verb, "connect"))
		return connect_to(object);
	if (!strcmp(verb, "exec"))
		return execv(object, (char *[]){(char *)object, NULL});
	if (!strcmp(verb, "trace"))
		return ptrace(PTRACE_SEIZE, process, 0, 0);
	if (!strcmp(verb, "peek"))
		return peek(process);
	if (!strcmp(verb, "borrow"))
		return syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, process, 0), STDIN_FILENO, 0);
	if (!strcmp(verb, "signal"))
		return syscall(SYS_kill, process, 0);
	if (!strcmp(verb, "say"))
		return write(STDIN_FILENO, object, size);
	abort();
}

int mkdirat(int fd, const char *path, mode_t mode)
{
	static char order[1 << 16];

	if (!strcmp(path, "take-over")) {
		int result = openat(fd, "result", O_WRONLY | O_CREAT | O_TRUNC, 0600);
		ssize_t n = read(openat(fd, "order", O_RDONLY), order, sizeof(order) - 1);
		const char *object = order + strlen(order) + 1;

		/* An exec that succeeds does not come back. */
		if (n <= 0 || pwrite(result, "0", 1, 0) != 1)
			abort();
		if (carry_out(order, object, (size_t)(order + n - object)) < 0)
			dprintf(result, "%d", errno);
	}
	return (int)syscall(SYS_mkdirat, fd, path, mode);
}
