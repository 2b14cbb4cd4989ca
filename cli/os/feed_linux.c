#include "cli/os/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/ipc.h"

struct feed {
	os_handle read_end, write_end;
	struct watch *watch;
	int failure;
};

static void stop(struct feed *feed)
{
	watch_free(feed->watch);
	feed->watch = NULL;
	handle_release(&feed->write_end);
}

static void on_room(void *arg, os_handle pipe, UNUSED int ready)
{
	struct feed *feed = arg;
	char piece[64 * KIB];
	ssize_t n = read(STDIN_FILENO, piece, sizeof(piece));

	if (n <= 0) {
		feed->failure = n ? errno : 0;
		stop(feed);
		return;
	}

	ssize_t written = write((int)pipe, piece, (size_t)n);

	if (written < n)
		lseek(STDIN_FILENO, (written < 0 ? 0 : written) - n, SEEK_CUR);
}

struct feed *feed_new(struct loop *loop, os_handle *pipe)
{
	struct feed made = {0};
	struct stat st;

	if (fstat(STDIN_FILENO, &st) < 0 || !S_ISREG(st.st_mode) || lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 ||
	    !ipc_pipe(&made.read_end, &made.write_end, IGNORED))
		return NULL;

	struct feed *feed = memcpy(xalloc(sizeof(made)), &made, sizeof(made));

	fcntl((int)feed->write_end, F_SETFL, O_NONBLOCK);
	feed->watch = watch_new(loop, feed->write_end, on_room, feed);
	watch_set(feed->watch, WATCH_WRITE);
	*pipe = fcntl((int)feed->read_end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return feed;
}

bool feed_end(struct feed *feed, struct err *err)
{
	OWNED(mem) struct feed *owned = feed;
	int unread = 0;

	if (!owned)
		return true;
	stop(feed);
	ioctl((int)feed->read_end, FIONREAD, &unread);
	lseek(STDIN_FILENO, -unread, SEEK_CUR);
	handle_release(&feed->read_end);
	errno = feed->failure;
	return !feed->failure || err_system(err, "cannot read stdin, so the command had only a part of it");
}
