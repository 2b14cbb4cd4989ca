#include "common/os/ipc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define ACCEPT_RETRY_MS 100
#define ACCEPT_BATCH 64

struct listener {
	os_handle socket;
	char *path;
	struct watch *watch;
	struct timer *retry;
	accept_fn *accepted;
	void *arg;
};

/* An address holds only 107 bytes, so the socket is named through a descriptor of its folder. */
static bool address_of(const char *path, struct sockaddr_un *address, os_handle *folder, struct err *err)
{
	OWNED(mem) char *parent = xstrdup(path);
	char *name = strrchr(parent, '/');

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if ((size_t)snprintf(address->sun_path, sizeof(address->sun_path), "%s", path) < sizeof(address->sun_path))
		return true;
	if (!name)
		return err_set(err, ERR_INVALID, "%s is too long a name for a socket", path);
	*name++ = '\0';
	*folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	snprintf(address->sun_path, sizeof(address->sun_path), "/proc/self/fd/%d/%s", (int)*folder, name);
	return *folder != NO_HANDLE || err_system(err, "cannot open %s", parent);
}

static bool peer_is_us(os_handle socket, int64_t *pid)
{
	struct ucred peer = {0};
	socklen_t size = sizeof(peer);
	bool known = getsockopt((int)socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;

	*pid = peer.pid;
	return known && peer.uid == geteuid();
}

/* Whether there was one. */
static bool accept_one(struct listener *listener)
{
	os_handle channel = accept4((int)listener->socket, NULL, NULL, SOCK_CLOEXEC);
	int64_t pid;

	if (channel == NO_HANDLE) {
		if (errno == EMFILE || errno == ENFILE) {
			watch_set(listener->watch, 0);
			timer_set(listener->retry, ACCEPT_RETRY_MS);
		}
		return false;
	}
	if (peer_is_us(channel, &pid))
		listener->accepted(listener->arg, channel, pid);
	else
		handle_release(&channel);
	return true;
}

/* On a busy loop, one for each round would leave the last of a crowd waiting for seconds. */
static void on_connection(void *listener, UNUSED os_handle socket, UNUSED int ready)
{
	int accepted = 0;

	while (accepted < ACCEPT_BATCH && accept_one(listener))
		accepted++;
}

static void resume_accepting(void *arg)
{
	struct listener *listener = arg;

	watch_set(listener->watch, WATCH_READ);
}

struct listener *ipc_listen(struct loop *loop, const char *path, accept_fn *accepted, void *arg, struct err *err)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	struct sockaddr_un address;

	if (!address_of(path, &address, &folder, err))
		return NULL;
	unlink(path);

	os_handle fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd == NO_HANDLE || fchmod((int)fd, 0600) < 0 ||
	    bind((int)fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen((int)fd, SOMAXCONN) < 0) {
		err_system(err, "cannot listen on %s", path);
		handle_release(&fd);
		return NULL;
	}

	struct listener *listener = xalloc(sizeof(*listener));

	*listener = (struct listener){fd,
	                              xstrdup(path),
	                              watch_new(loop, fd, on_connection, listener),
	                              timer_new(loop, resume_accepting, listener),
	                              accepted,
	                              arg};
	resume_accepting(listener);
	return listener;
}

void listener_free(struct listener *listener)
{
	if (!listener)
		return;
	unlink(listener->path);
	watch_free(listener->watch);
	timer_free(listener->retry);
	handle_release(&listener->socket);
	free(listener->path);
	free(listener);
}

static bool connect_to(const char *path, os_handle fd, struct err *err)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	struct sockaddr_un address;
	int64_t pid;

	if (!address_of(path, &address, &folder, err))
		return false;
	if (fd == NO_HANDLE || connect((int)fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return err_system(err, "cannot connect to %s", path);
	return peer_is_us(fd, &pid) || err_set(err, ERR_DENIED, "%s belongs to another user", path);
}

bool ipc_connect(const char *path, os_handle *channel, struct err *err)
{
	*channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connect_to(path, *channel, err))
		return true;
	handle_release(channel);
	if (err->code == ERR_NOT_FOUND)
		err->code = ERR_UNAVAILABLE;
	return false;
}

bool ipc_pair(os_handle ends[2], struct err *err)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
		return err_system(err, "cannot make a channel");
	ends[0] = fds[0];
	ends[1] = fds[1];
	return true;
}

bool ipc_pipe(os_handle *read_end, os_handle *write_end, struct err *err)
{
	int fds[2];

	if (pipe2(fds, O_CLOEXEC) < 0)
		return err_system(err, "cannot make a pipe");
	*read_end = fds[0];
	*write_end = fds[1];
	return true;
}
