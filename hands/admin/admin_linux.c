/* Runs one command as its subreaper, until it exits or its warden hangs up. */
#include "hands/admin/admin.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/os/descriptor.h"
#include "common/os/process.h"
#include "common/os/tree.h"

static int take_stdin(const char *name)
{
	struct sockaddr_un address = abstract_address(name);
	int lifeline = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	OWNED(fd) int input = -1;
	size_t count = 0;
	char byte;

	if (lifeline < 0 || connect(lifeline, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    receive_with_handles(lifeline, &byte, 1, &input, 1, &count) != 1 || dup2(input, STDIN_FILENO) < 0)
		die("waldo-admin cannot reach the command's warden");
	return lifeline;
}

static _Noreturn void run(struct strs argv)
{
	signal(SIGPIPE, SIG_DFL);
	execvp(argv.at[0], (char *const *)argv.at);
	int error = errno;

	fprintf(stderr, "%s: %s\n", argv.at[0], strerror(error));
	_exit(error == ENOENT ? STATUS_NO_PROGRAM : STATUS_NOT_RUNNABLE);
}

int admin_run(const char *lifeline, struct strs argv)
{
	struct pollfd waits[] = {{take_stdin(lifeline), POLLIN}, {-1, POLLIN}};
	pid_t command = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? fork() : -1;
	int status = 0;

	if (command == 0)
		run(argv);
	if (command < 0)
		die("waldo-admin cannot start a process");
	/* A terminal's Ctrl-C is for the command. */
	signal(SIGINT, SIG_IGN);
	waits[1].fd = (int)syscall(SYS_pidfd_open, command, 0);
	if (waits[1].fd < 0 || TEMP_FAILURE_RETRY(poll(waits, countof(waits), -1)) < 0 || !waits[1].revents) {
		tree_kill((struct pids){0}, NULL, NULL);
		raise(SIGKILL);
	}
	waitpid(command, &status, 0);
	if (WIFSIGNALED(status)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	return WEXITSTATUS(status);
}
