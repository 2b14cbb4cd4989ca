#include "cli/os/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

struct terminal {
	os_handle tty;
	struct termios cooked;
	int typed_ahead; /* unread bytes from before it was raw, in which Enter has become a newline */
	struct watch *watch;
	loop_fn *ready;
	void *arg;
};

bool terminal_present(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (tcgetpgrp(fd) == getpgrp() && getpgrp() > 0)
			return true;
	return false;
}

struct terminal_size terminal_size(void)
{
	struct winsize size;

	for (int fd = STDERR_FILENO; fd >= STDIN_FILENO; fd--)
		if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col && size.ws_row)
			return (struct terminal_size){size.ws_col, size.ws_row};
	return (struct terminal_size){80, 24};
}

/* Output processing stays on, so that a newline still returns the carriage. */
static bool make_raw(struct terminal *terminal)
{
	if (tcgetattr((int)terminal->tty, &terminal->cooked) < 0)
		return false;

	struct termios raw = terminal->cooked;

	raw.c_iflag &= ~(tcflag_t)(ICRNL | INLCR | IGNCR | IXON | ISTRIP);
	raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ECHONL | ISIG | IEXTEN);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	if (tcsetattr((int)terminal->tty, TCSADRAIN, &raw) < 0)
		return false;
	if (!(terminal->cooked.c_iflag & ICRNL) || ioctl((int)terminal->tty, FIONREAD, &terminal->typed_ahead) < 0)
		terminal->typed_ahead = 0;
	return true;
}

void terminal_set_raw(struct terminal *terminal, bool raw)
{
	if (raw)
		make_raw(terminal);
	else
		tcsetattr((int)terminal->tty, TCSADRAIN, &terminal->cooked);
}

struct terminal *terminal_open(struct err *err)
{
	struct terminal terminal = {.tty = open("/dev/tty", O_RDWR | O_CLOEXEC)};

	if (terminal.tty != NO_HANDLE && make_raw(&terminal))
		return memcpy(xalloc(sizeof(terminal)), &terminal, sizeof(terminal));
	handle_release(&terminal.tty);
	err_set(err, ERR_UNASKED, "there is no terminal to ask on");
	return NULL;
}

void terminal_release(struct terminal **terminal)
{
	if (!*terminal)
		return;
	watch_free((*terminal)->watch);
	terminal_set_raw(*terminal, false);
	handle_release(&(*terminal)->tty);
	free(*terminal);
	*terminal = NULL;
}

void terminal_write(struct terminal *terminal, struct bytes bytes)
{
	struct err seen_by_the_next_read;

	handle_write(terminal->tty, bytes, &seen_by_the_next_read);
}

void terminal_discard_input(struct terminal *terminal)
{
	tcflush((int)terminal->tty, TCIFLUSH);
	terminal->typed_ahead = 0;
}

size_t terminal_read(struct terminal *terminal, char *into, size_t n)
{
	struct err gone;
	int64_t got = handle_read(terminal->tty, into, n, &gone);

	for (int64_t i = 0; i < got && terminal->typed_ahead; i++, terminal->typed_ahead--)
		if (into[i] == '\n')
			into[i] = '\r';
	return got < 0 ? 0 : (size_t)got;
}

/* The input that woke the loop may have been discarded since. */
static void on_readable(void *arg, os_handle tty, UNUSED int ready)
{
	struct terminal *terminal = arg;
	int waiting = 0;

	if (ioctl((int)tty, FIONREAD, &waiting) < 0 || waiting)
		terminal->ready(terminal->arg);
}

void terminal_listen(struct terminal *terminal, struct loop *loop, loop_fn *ready, void *arg)
{
	terminal->ready = ready;
	terminal->arg = arg;
	terminal->watch = watch_new(loop, terminal->tty, on_readable, terminal);
	watch_set(terminal->watch, WATCH_READ);
}

struct strs terminal_program(const char *command, const char *file, struct arena *arena)
{
	struct strs argv = {0};

	strs_add(arena, &argv, "/bin/sh");
	strs_add(arena, &argv, "-c");
	strs_add(arena, &argv, file ? arena_format(arena, "%s \"$1\"", command) : command);
	strs_add(arena, &argv, "waldo");
	if (file)
		strs_add(arena, &argv, file);
	return argv;
}

const char *terminal_usual_editor(void)
{
	return access("/usr/bin/editor", X_OK) == 0 ? "editor" : "vi";
}

void terminal_suspend(struct terminal *terminal)
{
	kill(0, SIGTSTP);

	/* After `bg`, this stops the process until it is in the foreground again. */
	tcdrain((int)terminal->tty);
}
