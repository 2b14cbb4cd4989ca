/* Unix sockets: a command reaches those that its session bound, and those that were granted. */
#include "common/digest.h"
#include "warden/net.h"
#include "warden/net_call.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)
#define PATH_ROOM sizeof(((struct sockaddr_un *)0)->sun_path)
#define DATAGRAM_MAX (256 * KIB)
#define PREFIX_DIGITS 16

/* The C library tries these unasked and does without them, so a refusal is not worth a report. */
static const char *resolvers[] = {"/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve",
                                  "/run/avahi-daemon/socket"};
static const char *const ambient[] = {"/run/systemd/userdb/", "/run/systemd/journal/dev-log", "/dev/log"};

const struct strs net_resolvers = {resolvers, countof(resolvers)};

static struct bytes name_of(const struct net_call *call)
{
	return (struct bytes){call->name.local.sun_path, call->name.size - PATH_OFFSET};
}

static bool well_formed(const struct net_call *call)
{
	return call->name.any.sa_family == AF_UNIX && name_of(call).n <= PATH_ROOM;
}

static const char *path_of(const struct net_call *call)
{
	return arena_copy(call->trap->arena, name_of(call).at, name_of(call).n);
}

static void set_name(struct net_call *call, struct bytes name)
{
	call->name = (struct sockname){.room.ss_family = AF_UNIX, .size = PATH_OFFSET + name.n};
	memcpy(call->name.local.sun_path, name.at, name.n);
}

/* Abstract names have no owner, so each session gets a prefix of its own. That also keeps a command
 * from posing as, say, the X server. A name from getsockname has the prefix already. */
static void move_into_session(struct net_call *call)
{
	OWNED(buf) struct buf moved = {0};
	struct bytes name = name_of(call);
	struct digest digest = digest_of(bytes_of(call->trap->confinement->commons));

	buf_printf(&moved, "%cwaldo-%.*s-", '\0', PREFIX_DIGITS, digest.hex);
	if (name.n >= moved.n && memcmp(name.at, moved.at, moved.n) == 0)
		return;
	if (name.n > 0 && moved.n + name.n - 1 <= PATH_ROOM) {
		buf_add(&moved, name.at + 1, name.n - 1);
	} else {
		if (name.n > 0)
			digest = digest_of(name);
		else
			random_hex(digest.hex, sizeof digest.hex); /* the caller leaves the choice to the kernel */
		buf_puts(&moved, digest.hex);
	}
	set_name(call, buf_bytes(&moved));
}

/* As grants spell it: "@name", less any padding, and with '@' for each NUL as in /proc/net/unix. */
static const char *abstract_text(const struct net_call *call)
{
	struct bytes name = name_of(call);

	while (name.n > 1 && !name.at[name.n - 1])
		name.n--;

	char *text = arena_copy(call->trap->arena, name.at, name.n);
	for (size_t i = 0; i < name.n; i++)
		if (!text[i])
			text[i] = '@';
	return text;
}

static bool is_taken(const struct net_call *call)
{
	OWNED(fd) int trial = socket(AF_UNIX, call->type | SOCK_CLOEXEC, 0);

	return bind(trial, &call->name.any, call->name.size) < 0 && errno == EADDRINUSE;
}

/* An outsider's name is reported, but fails as an absent one does: clients then try a path. */
static int aim_abstract(struct net_call *call)
{
	const char *text = abstract_text(call);

	if (strs_has(call->trap->confinement->sockets, text))
		return 0;

	struct net_call asked = *call;
	move_into_session(call);
	if (trap_recall(call->trap, abstract_text(call)) || !is_taken(&asked))
		return 0;
	return trap_deny(call->trap, CAP_SOCKET, text) == TRAP_ANSWERED ? TRAP_ANSWERED : 0;
}

/* An inode's number is used again after a removal; with the time of its birth, it is not. */
static const char *key_of(struct trap *trap, int file)
{
	struct statx info;

	if (statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) < 0 || !S_ISSOCK(info.stx_mode))
		return NULL;

	struct statx_timestamp born = info.stx_mask & STATX_BTIME ? info.stx_btime : info.stx_mtime;
	return arena_format(trap->arena, "unix:%u:%u:%llu:%lld.%u", info.stx_dev_major, info.stx_dev_minor,
	                    (unsigned long long)info.stx_ino, (long long)born.tv_sec, born.tv_nsec);
}

static int check_file(struct trap *trap, int file, const char *path)
{
	const char *key = key_of(trap, file);

	if (!key)
		return -ECONNREFUSED;
	if (trap_recall(trap, key) || strs_has(trap->confinement->sockets, path))
		return 0;
	if (strs_has(net_resolvers, path))
		return trap->confinement->network.everything ? 0 : -ECONNREFUSED;
	for (size_t i = 0; i < countof(ambient); i++)
		if (str_starts(path, ambient[i]))
			return -ECONNREFUSED;
	return trap_deny(trap, CAP_SOCKET, path);
}

/* Turns the name into one that the warden may use: for a path, the very file that was checked, which
 * the call then holds open. */
static int aim(struct net_call *call)
{
	const char *resolved;

	if (!well_formed(call) || name_of(call).n == 0)
		return -EINVAL;
	if (!name_of(call).at[0])
		return aim_abstract(call);

	int fd = trap_resolve(call->trap, path_of(call), &resolved);
	if (fd < 0)
		return fd;
	call->held = fd;
	set_name(call, bytes_of(arena_format(call->trap->arena, "/proc/self/fd/%d", fd)));
	return check_file(call->trap, fd, resolved);
}

int64_t unix_bind(struct net_call *call)
{
	if (!well_formed(call))
		return -EINVAL;
	if (name_of(call).n == 0 || !name_of(call).at[0]) {
		move_into_session(call);
		trap_remember(call->trap, abstract_text(call));
		return net_bind(call);
	}

	OWNED(fd) int file = trap_bind_file(call->trap, call->socket, path_of(call));

	if (file < 0)
		return file;
	return trap_remember(call->trap, key_of(call->trap, file)) ? 0 : -ENOBUFS;
}

int64_t unix_connect(struct net_call *call)
{
	int fault = aim(call);

	return fault ? fault : net_connect(call);
}

/* The command's own socket cannot send, so one of the warden's does. It never waits for room. */
int64_t unix_sendto(struct net_call *call)
{
	struct trap *trap = call->trap;
	size_t n = trap->args[2];
	int fault = n > DATAGRAM_MAX ? -EMSGSIZE : aim(call);

	if (fault)
		return fault;

	char *data = arena_alloc(trap->arena, n + 1);
	if (n > 0 && (fault = trap_read(trap, trap->args[1], data, n)))
		return fault;

	OWNED(fd) int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (connect(sender, &call->name.any, call->name.size) < 0)
		return -errno;
	return or_errno(send(sender, data, n, MSG_NOSIGNAL));
}
