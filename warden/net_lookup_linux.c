/* A command's lookups: granted names are in its hosts file, and a DNS query goes no further than here. */
#include <poll.h>
#include <strings.h>
#include <sys/mman.h>

#include "common/os/file.h"
#include "warden/net.h"
#include "warden/net_call.h"
#include "warden/net_names.h"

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

int net_substitute(struct trap *trap, const char *path)
{
	OWNED(buf) struct buf real = {0}, served = {0};

	if (!trap->confinement->network.gate || !is_hosts_file(path))
		return -ENOENT;
	file_read(path, HOSTS_MAX, &real, IGNORED); /* without it, the granted names still work */
	names_hosts_file(trap->confinement->network.hosts, buf_bytes(&real), &served);

	OWNED(fd) int file = memfd_create("hosts", MFD_CLOEXEC);
	bool filled = file >= 0 && handle_write(file, buf_bytes(&served), IGNORED) && lseek(file, 0, SEEK_SET) == 0;

	return filled ? fd_take(&file) : -ENOMEM;
}

/* Programs look up their own machine in passing, and do without. */
static bool is_this_machine(const struct host *host)
{
	char name[HOST_NAME_SIZE] = "";
	size_t n = gethostname(name, sizeof name - 1) == 0 ? strlen(name) : 0;

	return host_is_loopback(host) ||
	       (n && strncasecmp(host->name, name, n) == 0 && (!host->name[n] || host->name[n] == '.'));
}

static void report(struct trap *trap, struct bytes query)
{
	OWNED(buf) struct buf resolv_conf = {0};
	struct host host;

	if (!names_asked(query, &host))
		return;
	if (file_read("/etc/resolv.conf", RESOLV_CONF_MAX, &resolv_conf, IGNORED))
		names_unsearch(buf_bytes(&resolv_conf), &host);
	if (!is_this_machine(&host) && !names_granted(trap->confinement->network.hosts, &host))
		trap_deny(trap, CAP_HOST, host.name);
}

static int64_t refuse_queries(struct trap *trap, void *arg)
{
	int end = ((struct net_call *)arg)->held;
	struct pollfd waiting = {end, POLLIN};
	char query[DNS_MESSAGE_MAX];
	ssize_t n;

	trap_answer(trap, 0);
	while (poll(&waiting, 1, QUERY_WAIT_MS) == 1 && (n = recv(end, query, sizeof query, MSG_DONTWAIT)) > 0) {
		report(trap, (struct bytes){query, n});
		names_refuse(query, n);
		send(end, query, n, MSG_DONTWAIT | MSG_NOSIGNAL);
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
	return result < 0 ? result : net_offload(call, refuse_queries);
}

int64_t dns_sendto(struct net_call *call)
{
	char query[DNS_MESSAGE_MAX];
	size_t n = call->trap->args[2] < sizeof query ? call->trap->args[2] : sizeof query;

	if (trap_read(call->trap, call->trap->args[1], query, n) == 0)
		report(call->trap, (struct bytes){query, n});
	return -EACCES;
}
