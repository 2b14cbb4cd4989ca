/* Hands' side of one warden. A warden whose command is over is kept a while: for the next command with the same
 * rights, its process, its Landlock domain and its filter are ready. */
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "common/os/descriptor.h"
#include "common/os/ipc.h"
#include "common/os/writers.h"
#include "hands/sandbox/internal.h"
#include "proto/conn.h"
#include "warden/domain.h"

#define TERMINAL_SIZE ((struct winsize){.ws_row = 40, .ws_col = 120})

/* The latest few wait long. The others wait briefly, since many sessions at once end and start commands in waves. */
#define MAX_IDLE 4
#define IDLE_MS 60000
#define SURPLUS_MS 500

struct child {
	struct sandbox *sandbox;
	struct conn *conn;
	int channel; /* the conn's */
	struct domain_key key;
	struct child *next_idle;
	struct timer *dismissal; /* while idle */

	const struct child_ops *ops; /* NULL while idle */
	void *arg;
	bool exited;
};

static void unlist(struct child *child)
{
	for (struct child **slot = &child->sandbox->idle; *slot; slot = &(*slot)->next_idle) {
		if (*slot == child) {
			*slot = child->next_idle;
			timer_free(child->dismissal);
			return;
		}
	}
}

static void dismiss(void *arg)
{
	struct child *child = arg;

	unlist(child);
	conn_free(child->conn);
	free(child);
}

void sandbox_dismiss_idle(struct sandbox *sandbox)
{
	for (struct child *child = sandbox->idle, *next; child; child = next) {
		next = child->next_idle;
		dismiss(child);
	}
}

static void keep_idle(struct child *child)
{
	struct sandbox *sandbox = child->sandbox;
	struct child *surplus = child;

	child->ops = NULL;
	child->next_idle = sandbox->idle;
	sandbox->idle = child;
	child->dismissal = timer_new(sandbox->loop, dismiss, child);
	timer_set(child->dismissal, IDLE_MS);
	for (int i = 0; surplus && i < MAX_IDLE; i++)
		surplus = surplus->next_idle;
	if (surplus)
		timer_set(surplus->dismissal, SURPLUS_MS);
}

static void finish(struct child *child, const struct changes *changes, bool idle)
{
	child->ops->gone(child->arg, changes);
	if (idle)
		keep_idle(child);
	else
		dismiss(child);
}

static void on_exited(struct child *child, const struct warden_exited *exited)
{
	child->exited = true;
	child->ops->exited(child->arg, &(struct ending_report){(int)exited->exit_code, (int)exited->signal,
	                                                       exited->failure, exited->left_running, exited->changes});
	if (!exited->left_running)
		finish(child, &(struct changes){0}, exited->idle);
}

#define RECEIVED(type, out) (MSG_IS(event->message, type) && MSG_READ(event->message, type, out, &arena, &err))

static void on_event(void *arg, struct frame *event)
{
	OWNED(arena) struct arena arena = {0};
	struct child *child = arg;
	struct warden_denied denied;
	struct warden_overflow overflow;
	struct warden_marked marked;
	struct warden_exited exited;
	struct warden_gone gone;
	struct file_writer writer;
	struct err err;

	if (!child->ops)
		dismiss(child);
	else if (!child->exited && RECEIVED(warden_exited, &exited))
		on_exited(child, &exited);
	else if (child->exited && RECEIVED(warden_gone, &gone))
		finish(child, &gone.changes, false);
	else if (RECEIVED(warden_denied, &denied) && denied.target && child->ops->denied)
		child->ops->denied(child->arg, denied.kind, denied.target);
	else if (RECEIVED(warden_overflow, &overflow) && overflow.why && child->ops->overflow)
		child->ops->overflow(child->arg, overflow.why);
	else if (RECEIVED(warden_marked, &marked) && child->ops->marked)
		child->ops->marked(child->arg, &marked.changes);
	else if (MSG_IS(event->message, warden_paused) && child->ops->paused)
		child->ops->paused(child->arg);
	else if (RECEIVED(file_writer, &writer) && writer.path)
		conn_notify(child->conn, MSG(file_writer, writer.path,
		                             process_writing(writer.path, child->sandbox->launcher, &arena)));
}

static void on_closed(void *arg, UNUSED const struct err *why)
{
	struct child *child = arg;

	if (!child->ops)
		dismiss(child);
	else if (child->exited)
		finish(child, &(struct changes){0}, false);
	else
		on_exited(child, &(struct warden_exited){.exit_code = -1,
		                                         .failure = "the command's warden died, and the "
		                                                    "command was ended with it"});
}

static const struct conn_ops warden_ops = {.event = on_event, .closed = on_closed};

static os_handle duplicate(os_handle handle)
{
	return fcntl((int)handle, F_DUPFD_CLOEXEC, 0);
}

static bool open_terminal(os_handle ours[3], os_handle theirs[3], struct err *err)
{
	handle_release(&theirs[1]);
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	ours[0] = master;
	return (master >= 0 && unlockpt(master) == 0 && ioctl(master, TIOCSWINSZ, &TERMINAL_SIZE) == 0 &&
	        (theirs[0] = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) >= 0 &&
	        (theirs[1] = duplicate(theirs[0])) >= 0 && (theirs[2] = duplicate(theirs[0])) >= 0 &&
	        (ours[1] = duplicate(master)) >= 0) ||
	       err_system(err, "opening a pseudo-terminal");
}

static bool open_pipes(bool merged, os_handle ours[3], os_handle theirs[3], struct err *err)
{
	return (theirs[0] != NO_HANDLE || ipc_pipe(&theirs[0], &ours[0], err)) &&
	       (theirs[1] != NO_HANDLE || ipc_pipe(&ours[1], &theirs[1], err)) &&
	       (merged ? (theirs[2] = duplicate(theirs[1])) >= 0 || err_system(err, "sharing a pipe")
	               : ipc_pipe(&ours[2], &theirs[2], err));
}

/* An idle warden says nothing, so one that is readable has died. */
static struct child *take_idle(struct sandbox *sandbox, const struct domain_key *key)
{
	struct child *child = sandbox->idle;

	while (child && (memcmp(&child->key, key, sizeof(*key)) != 0 ||
	                 poll(&(struct pollfd){child->channel, POLLIN}, 1, 0) != 0))
		child = child->next_idle;
	if (child)
		unlist(child);
	return child;
}

static struct child *find_warden(struct sandbox *sandbox, const struct launch *launch, struct err *err)
{
	bool confined = launch->isolation == ISOLATION_CONFINED;
	struct domain_key key = confined ? domain_key(launch, sandbox->paths->cache) : (struct domain_key){0};
	struct child *child = confined ? take_idle(sandbox, &key) : NULL;
	int channel;

	if (child || (channel = sandbox_new_warden(sandbox, err)) < 0)
		return child;
	child = xalloc(sizeof(*child));
	*child = (struct child){sandbox, conn_new(sandbox->loop, channel, &warden_ops, child), channel, key};
	return child;
}

struct child *child_start(struct sandbox *sandbox, const struct warden_start *order, os_handle stdio[3],
                          const struct child_ops *ops, void *arg, struct err *err)
{
	os_handle theirs[3] = {stdio[0], stdio[1], NO_HANDLE};

	stdio[0] = stdio[1] = stdio[2] = NO_HANDLE;
	bool opened = order->launch.terminal ? open_terminal(stdio, theirs, err)
	                                     : open_pipes(order->launch.merged, stdio, theirs, err);
	struct child *child = opened ? find_warden(sandbox, &order->launch, err) : NULL;

	if (!child) {
		for (int i = 0; i < 3; i++) {
			handle_release(&stdio[i]);
			handle_release(&theirs[i]);
		}
		return NULL;
	}
	child->ops = ops;
	child->arg = arg;
	child->exited = false;
	for (int i = 0; i < 3; i++)
		conn_attach(child->conn, theirs[i]);
	conn_notify(child->conn, MSG_OF(warden_start, order));
	return child;
}

struct child *sandbox_run(struct sandbox *sandbox, const struct launch *launch, os_handle stdio[3],
                          const struct child_ops *ops, void *arg, struct err *err)
{
	return child_start(sandbox, &(struct warden_start){*launch}, stdio, ops, arg, err);
}

void child_kill(struct child *child)
{
	conn_notify(child->conn, MSG(warden_kill));
}

void child_pause(struct child *child, bool paused)
{
	conn_notify(child->conn, MSG(warden_pause, paused));
}

void child_mark(struct child *child, const struct step_spec *next)
{
	conn_notify(child->conn, MSG(warden_mark, *next));
}

void child_allow_loss(struct child *child, bool allowed)
{
	conn_notify(child->conn, MSG(warden_loss, allowed));
}
