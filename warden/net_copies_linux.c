#include "warden/net_copies.h"

#include <sys/socket.h>

#include "common/os/descriptor.h"
#include "common/os/file.h"
#include "common/os/tree.h"
#include "warden/warden.h"

#define SWEEP_US 50000
#define SWEEPER_STACK (256 * KIB)

struct copy {
	int socket;
	struct stat info;
	char seen[48]; /* the link in /proc by which the command last held it */
	bool held;
};

struct copies {
	pthread_mutex_t lock;
	struct copy *at;
	size_t n;
	struct table listeners; /* by inode: those that were let go */
	bool sweeping;
};

struct copies *copies_new(void)
{
	struct copies *copies = xalloc(sizeof(*copies));

	pthread_mutex_init(&copies->lock, NULL);
	return copies;
}

static struct copy *copy_of(struct copies *copies, const struct stat *info)
{
	FOR_EACH (copy, *copies)
		if (same_file(&copy->info, info))
			return copy;
	return NULL;
}

static void let_go(struct copies *copies, struct copy *copy)
{
	close(copy->socket);
	*copy = copies->at[--copies->n];
}

static int option(int socket, int name)
{
	int value = 0;

	getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
	return value;
}

static bool has_served(struct copies *copies, const struct copy *copy)
{
	struct sockaddr_storage peer;

	if (option(copy->socket, SO_ACCEPTCONN)) {
		table_set_number(&copies->listeners, (int64_t)copy->info.st_ino, 1);
		return true;
	}

	int type = option(copy->socket, SO_TYPE);

	return (type == SOCK_STREAM || type == SOCK_SEQPACKET) &&
	       getpeername(copy->socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
}

static void look_through_tree(struct copies *copies)
{
	OWNED(arena) struct arena arena = {0};
	struct pids tree = tree_descendants(&arena);
	struct stat info;

	FOR_EACH (process, tree) {
		struct strs numbers = folder_names(arena_format(&arena, "/proc/%d/fd", *process), &arena);

		FOR_EACH (number, numbers) {
			const char *link = arena_format(&arena, "/proc/%d/fd/%s", *process, *number);
			struct copy *copy = stat(link, &info) == 0 ? copy_of(copies, &info) : NULL;

			if (copy && !copy->held)
				copy->held = snprintf(copy->seen, sizeof copy->seen, "%s", link) > 0;
		}
	}
}

static bool all_held(const struct copies *copies)
{
	FOR_EACH (copy, *copies)
		if (!copy->held)
			return false;
	return true;
}

/* A socket that passes to a new child during the first look shows in the second. */
static void sweep(struct copies *copies)
{
	struct stat info;

	FOR_EACH (copy, *copies)
		copy->held = stat(copy->seen, &info) == 0 && same_file(&info, &copy->info);
	for (int looks = 0; looks < 2 && !all_held(copies); looks++)
		look_through_tree(copies);
	for (size_t i = copies->n; i-- > 0;)
		if (!copies->at[i].held || has_served(copies, &copies->at[i]))
			let_go(copies, &copies->at[i]);
}

void copies_sweep(struct copies *copies)
{
	if (!copies)
		return;
	pthread_mutex_lock(&copies->lock);
	sweep(copies);
	pthread_mutex_unlock(&copies->lock);
}

static void *keep_sweeping(void *arg)
{
	struct copies *copies = arg;

	for (bool any = true; any;) {
		clock_sleep_us(SWEEP_US);
		pthread_mutex_lock(&copies->lock);
		sweep(copies);
		any = copies->sweeping = copies->n > 0;
		pthread_mutex_unlock(&copies->lock);
	}
	return NULL;
}

/* Workers have half of the descriptors, and the guard must never be left without. */
bool copies_have_room(struct trap *trap)
{
	struct copies *copies = trap->warden->post->copies;
	rlim_t most = trap->warden->post->descriptors.rlim_max / 4;

	pthread_mutex_lock(&copies->lock);
	if (copies->n >= most)
		sweep(copies);

	bool room = copies->n < most;

	pthread_mutex_unlock(&copies->lock);
	return room;
}

void copies_keep(struct trap *trap, int socket)
{
	struct copies *copies = trap->warden->post->copies;
	struct copy copy = {socket};

	fstat(socket, &copy.info);
	pthread_mutex_lock(&copies->lock);
	copies->at = xgrow(copies->at, copies->n + 1, sizeof copy);
	copies->at[copies->n++] = copy;
	copies->sweeping = copies->sweeping || thread_start(keep_sweeping, copies, SWEEPER_STACK);
	pthread_mutex_unlock(&copies->lock);
}

int copies_find(struct trap *trap, int fd)
{
	struct copies *copies = trap->warden->post->copies;
	struct stat info;

	if (stat(arena_format(trap->arena, "/proc/%d/fd/%d", trap->thread, fd), &info) != 0)
		return -EBADF;
	if (!S_ISSOCK(info.st_mode))
		return -ENOTSOCK;
	pthread_mutex_lock(&copies->lock);

	const struct copy *copy = copy_of(copies, &info);
	int socket = table_number(&copies->listeners, (int64_t)info.st_ino) ? -EALREADY : -EISCONN;

	if (copy)
		socket = or_errno(fcntl(copy->socket, F_DUPFD_CLOEXEC, 0));
	pthread_mutex_unlock(&copies->lock);
	return socket;
}

void copies_settle(struct copies *copies, int socket)
{
	struct stat info;

	if (!copies || socket < 0 || fstat(socket, &info) != 0)
		return;
	pthread_mutex_lock(&copies->lock);

	struct copy *copy = copy_of(copies, &info);

	if (copy && has_served(copies, copy))
		let_go(copies, copy);
	pthread_mutex_unlock(&copies->lock);
}
