#include "cli/os/stdio.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PIECE_BYTES (256 * KIB)
#define BACKGROUND_MS 100
#define NULL_DEVICE makedev(1, 3)

/* epoll takes neither files nor most devices. They are always ready, so a timer stands in. Beside a
 * watch, the timer ends a wait in the background. */
struct reader {
	struct watch *watch;
	struct timer *timer;
	reader_fn *got;
	void *arg;
	char piece[PIECE_BYTES];
};

static void read_piece(void *arg)
{
	struct reader *reader = arg;
	struct err ends_the_input;
	int64_t n = handle_read(STDIN_FILENO, reader->piece, sizeof(reader->piece), &ends_the_input);

	reader_want(reader, false);
	reader->got(reader->arg, (struct bytes){reader->piece, n < 0 ? 0 : (size_t)n});
}

/* After Ctrl-Z and `bg`, what is typed is the shell's, and reading it would stop this process. */
static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

/* Another reader of the same terminal may have been quicker. */
static void on_readable(void *arg, UNUSED os_handle handle, UNUSED int ready)
{
	struct reader *reader = arg;

	if (is_in_background()) {
		watch_set(reader->watch, 0);
		timer_set(reader->timer, BACKGROUND_MS);
	} else if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0) {
		read_piece(reader);
	}
}

static void watch_again(void *reader)
{
	reader_want(reader, true);
}

struct reader *reader_new(struct loop *loop, reader_fn *got, void *arg)
{
	struct reader *reader = xalloc(sizeof(*reader));
	struct stat st;

	reader->got = got;
	reader->arg = arg;
	if (isatty(STDIN_FILENO) || (fstat(STDIN_FILENO, &st) == 0 && (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode))))
		reader->watch = watch_new(loop, STDIN_FILENO, on_readable, reader);
	reader->timer = timer_new(loop, reader->watch ? watch_again : read_piece, reader);
	return reader;
}

void reader_want(struct reader *reader, bool wanted)
{
	if (reader->watch)
		watch_set(reader->watch, wanted ? WATCH_READ : 0);
	if (wanted && !reader->watch)
		timer_set(reader->timer, 0);
	else
		timer_stop(reader->timer);
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	watch_free(reader->watch);
	timer_free(reader->timer);
	free(reader);
}

bool stdin_is_empty(void)
{
	struct pollfd input = {STDIN_FILENO, POLLIN};
	struct stat st;

	if (fstat(STDIN_FILENO, &st) < 0 || (S_ISCHR(st.st_mode) && st.st_rdev == NULL_DEVICE))
		return true;
	return S_ISFIFO(st.st_mode) && poll(&input, 1, 0) > 0 && input.revents == POLLHUP;
}

bool stdio_is_merged(void)
{
	struct stat out, errors;

	return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 && out.st_dev == errors.st_dev &&
	       out.st_ino == errors.st_ino;
}

os_handle stdio_duplicate(enum os_stdio which)
{
	return fcntl((int)os_stdio(which), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}
