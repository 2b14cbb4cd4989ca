/* A command's lookups are answered here, with stand-ins. No query goes further, so a name can carry nothing out. */
#include <poll.h>
#include <strings.h>

#include "common/os/file.h"
#include "rules/lists.h"
#include "warden/net.h"
#include "warden/net_udp.h"
#include "warden/warden.h"

#define HOSTS_FILE "/etc/hosts"
#define HOSTS_MAX (64 * MIB)
#define RESOLV_CONF_MAX (64 * KIB)
#define QUERY_WAIT_MS 5000

static bool is_hosts_file(const char *path)
{
	if (str_eq(path, HOSTS_FILE) || !str_eq(strrchr(path, '/'), "/hosts"))
		return str_eq(path, HOSTS_FILE);

	OWNED(mem) char *target = realpath(HOSTS_FILE, NULL);
	return str_eq(path, target);
}

bool net_substitute(struct trap *trap, const char *path, struct buf *out)
{
	OWNED(buf) struct buf real = {0};
	struct warden *warden = trap->warden;
	char own[HOST_NAME_SIZE] = "";

	if (trap->confinement->network.everything || !is_hosts_file(path))
		return false;
	gethostname(own, sizeof(own) - 1);
	file_read(path, HOSTS_MAX, &real, IGNORED); /* without it, the granted names still work */
	pthread_mutex_lock(&warden->post->reporting);
	bool differs =
	        names_hosts_file(&warden->stand_ins, trap->confinement->network.hosts, own, buf_bytes(&real), out);

	pthread_mutex_unlock(&warden->post->reporting);
	return differs;
}

bool lookup_name(struct trap *trap, struct address address, struct host *host)
{
	pthread_mutex_lock(&trap->warden->post->reporting);
	bool found = stand_in_name(&trap->warden->stand_ins, address, host);

	pthread_mutex_unlock(&trap->warden->post->reporting);
	return found;
}

int lookup_deny(struct trap *trap, const struct host *host)
{
	struct host near = {0};
	const char *name = host_text(host, trap->arena);
	const char *listed = table_get(&trap->warden->stand_ins.private_addresses, 0, host->name);
	bool also = listed && host_parse(bytes_of(listed), &near, IGNORED);

	near.port = host->port;
	if (also && trap_await(trap, (struct warden_want){CAP_HOST, name, .also = host_text(&near, trap->arena)}))
		return TRAP_ANSWERED;
	return trap_deny(trap, CAP_HOST, name);
}

/* Programs look up their own machine in passing, and do without. */
static bool is_this_machine(const struct host *host, bool searched)
{
	char name[HOST_NAME_SIZE] = "";
	size_t n = gethostname(name, sizeof name - 1) == 0 ? strlen(name) : 0;

	return host_is_loopback(host) || (n && strcasecmp(host->name, name) == 0) ||
	       (n && searched && strncasecmp(host->name, name, n) == 0 && host->name[n] == '.');
}

/* False if the query is not for a host that there could be. */
static bool host_asked(struct bytes query, struct host *host)
{
	OWNED(buf) struct buf resolv_conf = {0};

	if (!names_asked(query, host))
		return false;
	file_read("/etc/resolv.conf", RESOLV_CONF_MAX, &resolv_conf, IGNORED);
	bool searched = names_unsearch(buf_bytes(&resolv_conf), host);

	return !is_this_machine(host, searched) && !glob_matches("*.invalid", host->name);
}

static void reply_to(struct warden *warden, struct bytes query, struct buf *answer)
{
	struct address address;
	struct host host;
	bool known = host_asked(query, &host);

	pthread_mutex_lock(&warden->post->reporting);
	known = known && stand_in_for(&warden->stand_ins, host.name, &address);
	pthread_mutex_unlock(&warden->post->reporting);
	names_reply(query, known ? &address : NULL, answer);
}

static int64_t answer_queries(struct trap *trap, void *arg)
{
	int end = ((struct net_call *)arg)->held;
	struct pollfd waiting = {end, POLLIN};
	char query[DNS_MESSAGE_MAX];
	ssize_t n;

	trap_answer(trap, 0);
	while (poll(&waiting, 1, QUERY_WAIT_MS) == 1 && (n = recv(end, query, sizeof query, MSG_DONTWAIT)) > 0) {
		OWNED(buf) struct buf answer = {0};

		reply_to(trap->warden, (struct bytes){query, n}, &answer);
		if (answer.n)
			send(end, answer.at, answer.n, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	return TRAP_ANSWERED;
}

/* The resolver's socket cannot send, so it is swapped for one that leads to the warden. */
int64_t dns_connect(struct net_call *call)
{
	int ends[2], flags = fcntl(call->socket, F_GETFL) & O_NONBLOCK ? SOCK_NONBLOCK : 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, ends) < 0)
		return -errno;

	int result = trap_replace(call->trap, (int)call->trap->args[0], ends[0]);
	close(ends[0]);
	fd_release(&call->socket);
	call->held = ends[1];
	return result < 0 ? result : net_offload(call, answer_queries);
}

int64_t dns_send(struct net_call *call, struct bytes query)
{
	OWNED(buf) struct buf answer = {0};

	if (query.n <= DNS_MESSAGE_MAX)
		reply_to(call->trap->warden, query, &answer);

	int sent = answer.n ? udp_reply(call, buf_bytes(&answer)) : -EACCES;

	return sent < 0 ? sent : (int64_t)query.n;
}
