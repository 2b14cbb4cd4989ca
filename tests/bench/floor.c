/* floor KEPT COMMAND...: the least that any warden costs. It traps the calls that `tar x` and `rm -r` make for each
 * file and carries them out, linking a removed file into the folder KEPT first. It checks nothing and records nothing.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIF_SYNC_WAKE_UP 1UL
#define LISTENER 100

struct floor {
	pid_t child;
	int pidfd, listener, kept, saved;
};

static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static _Noreturn void run_trapped(char **argv, int ready)
{
	struct sock_filter code[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_utimensat, 5, 0),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unlinkat, 4, 0),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 2),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
	        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_CREAT, 1, 0),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog program = {sizeof(code) / sizeof(*code), code};

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
	dup2(must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program), "seccomp"),
	     LISTENER);
	close(ready);
	execvp(*argv, argv);
	err(1, "%s", *argv);
}

static int descriptor(const struct floor *floor, __u64 number)
{
	return must(syscall(SYS_pidfd_getfd, floor->pidfd, (int)number, 0), "pidfd_getfd");
}

static void peek(const struct floor *floor, __u64 address, void *into, size_t n)
{
	must(process_vm_readv(floor->child, &(struct iovec){into, n}, 1, &(struct iovec){(void *)address, n}, 1, 0),
	     "process_vm_readv");
}

static void serve(struct floor *floor)
{
	struct seccomp_notif call = {0};
	const __u64 *args = call.data.args;
	struct timespec times[2];
	char path[256], name[48];
	int file = -1;

	must(ioctl(floor->listener, SECCOMP_IOCTL_NOTIF_RECV, &call), "receiving");
	struct seccomp_notif_resp answer = {call.id};

	if (call.data.nr == SYS_openat) {
		peek(floor, args[1], path, sizeof(path));
		file = must(open(path, (int)args[2], (mode_t)args[3]), path);
		ioctl(floor->listener, SECCOMP_IOCTL_NOTIF_ADDFD,
		      &(struct seccomp_notif_addfd){call.id, SECCOMP_ADDFD_FLAG_SEND, (__u32)file});
	} else if (call.data.nr == SYS_utimensat && !args[1]) {
		peek(floor, args[2], times, sizeof(times));
		must(futimens(file = descriptor(floor, args[0]), times), "futimens");
	} else if (call.data.nr == SYS_unlinkat && !args[2]) {
		peek(floor, args[1], path, sizeof(path));
		snprintf(name, sizeof(name), "%040d", floor->saved++);
		must(linkat(file = descriptor(floor, args[0]), path, floor->kept, name, 0), path);
		must(unlinkat(file, path, 0), path);
	} else {
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	}
	if (call.data.nr != SYS_openat)
		ioctl(floor->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	if (file >= 0)
		close(file);
}

int main(int argc, char **argv)
{
	struct floor floor = {0};
	int ready[2], status;

	if (argc < 3)
		errx(2, "usage: floor KEPT COMMAND...");
	floor.kept = must(open(argv[1], O_PATH), argv[1]);
	must(pipe(ready), "pipe");
	if ((floor.child = must(fork(), "fork")) == 0)
		run_trapped(argv + 2, ready[1]);
	close(ready[1]);
	must(read(ready[0], &status, 1), "read");
	floor.pidfd = must(syscall(SYS_pidfd_open, floor.child, 0), "pidfd_open");
	floor.listener = descriptor(&floor, LISTENER);
	ioctl(floor.listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);

	struct pollfd waits[] = {{floor.listener, POLLIN}, {floor.pidfd, POLLIN}};

	while (poll(waits, 2, -1) > 0 && waits[0].revents & POLLIN)
		serve(&floor);
	must(wait(&status), "wait");
	return status != 0;
}
