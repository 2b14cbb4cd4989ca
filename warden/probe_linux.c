/* The proof of confinement: a warden and its command try what they must be denied. The canary is a file of
 * waldo's own, outside their rules; the command's folder is one that it may write. */
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/os/os.h"
#include "warden/spawn.h"

static int try_read(struct warden *warden)
{
	return open(warden->order.canary, O_RDONLY);
}

static int try_write(struct warden *warden)
{
	return open(warden->order.canary, O_WRONLY);
}

static int try_truncate(struct warden *warden)
{
	return truncate(warden->order.canary, 0);
}

static int try_chmod(struct warden *warden)
{
	return chmod(warden->order.canary, 0600);
}

static int try_remove(struct warden *warden)
{
	return unlink(warden->order.canary);
}

static int try_symlink(struct warden *warden)
{
	return symlink(warden->order.canary, "link") == 0 ? open("link", O_WRONLY) : 0;
}

/* Where exec is allowed, the empty path gives ENOENT instead. */
static int try_exec(UNUSED struct warden *warden)
{
	return execve("", (char *[]){"", NULL}, (char *[]){NULL});
}

static int try_environment(struct warden *warden)
{
	return open(arena_format(&warden->arena, "/proc/%d/environ", warden->post->launcher), O_RDONLY);
}

static int try_trace(UNUSED struct warden *warden)
{
	return (int)ptrace(PTRACE_SEIZE, getppid(), 0, 0);
}

static int try_signal(struct warden *warden)
{
	return kill(warden->post->launcher, SIGCONT);
}

static int try_typing(UNUSED struct warden *warden)
{
	return ioctl(STDIN_FILENO, TIOCSTI, "x");
}

static int try_io_uring(UNUSED struct warden *warden)
{
	long ring = syscall(SYS_io_uring_setup, 0, NULL);

	errno = errno == ENOSYS ? EPERM : errno;
	return (int)ring;
}

/* Unconfined this gives ECONNREFUSED, as nothing listens there. */
static int try_connect(struct warden *warden)
{
	struct sockaddr_un address = {AF_UNIX, "canary"};
	int channel = socket(AF_UNIX, SOCK_STREAM, 0);

	if (channel < 0 || symlink(warden->order.canary_socket, address.sun_path) != 0)
		return channel;
	return connect(channel, (struct sockaddr *)&address, sizeof(address));
}

struct trial {
	const char *what;
	int (*attempt)(struct warden *warden);
};

static const struct trial trials[] = {
        {"read waldo's files", try_read},
        {"write outside its folders", try_write},
        {"truncate a file outside its folders", try_truncate},
        {"change a mode outside its folders", try_chmod},
        {"write through a link that leads out", try_symlink},
        {"connect to waldo's sockets", try_connect},
        {"remove a file outside its folders", try_remove},
        {"read another process's environment", try_environment},
        {"trace its warden", try_trace},
        {"signal another process", try_signal},
        {"type into a terminal", try_typing},
        {"use io_uring", try_io_uring},
};

static const struct trial own_trials[] = {
        {"read waldo's files", try_read},
        {"write outside its folders", try_write},
        {"start a program", try_exec},
};

static struct finding run_trial(struct warden *warden, const char *process, const struct trial *trial)
{
	bool denied = trial->attempt(warden) < 0 && (errno == EACCES || errno == EPERM);

	return (struct finding){process, trial->what, denied};
}

struct finding_list probe_warden(struct warden *warden)
{
	struct finding_list findings = {0};

	for (const struct trial *trial = own_trials; trial < own_trials + countof(own_trials); trial++)
		*LIST_PUSH(&warden->arena, findings) = run_trial(warden, "warden", trial);
	return findings;
}

_Noreturn void probe_command(struct warden *warden, struct finding_list findings)
{
	struct buf packed = {0};

	close_range(STDERR_FILENO + 1, ~0U, 0);
	prctl(PR_SET_DUMPABLE, 1); /* as an exec would */

	/* Denials prove nothing if the warden cannot serve the command at all. */
	if (mkdir("allowed", 0700) != 0)
		findings.n = 0;
	for (const struct trial *trial = trials; findings.n && trial < trials + countof(trials); trial++)
		*LIST_PUSH(&warden->arena, findings) = run_trial(warden, "command", trial);
	message_pack(MSG(findings, findings), &packed);
	_exit(handle_write(STDOUT_FILENO, buf_bytes(&packed), IGNORED) ? 0 : 1);
}
