/* A command's lookups: granted names are in its hosts file, and a DNS query goes no further than here. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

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
	struct err err;

	if (!trap->confinement->network.gate || !is_hosts_file(path))
		return -ENOENT;
	file_read(path, HOSTS_MAX, &real, &err); /* without it, the granted names still work */
	names_hosts_file(trap->confinement->network.hosts, buf_bytes(&real), &served);

	os_handle file = memfd_create("hosts", MFD_CLOEXEC);
	if (file >= 0 && handle_write(file, buf_bytes(&served), &err) && lseek((int)file, 0, SEEK_SET) == 0)
		return (int)file;
	handle_release(&file);
	return -ENOMEM;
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
	struct err err;

	if (!names_asked(query, &host))
		return;
	if (file_read("/etc/resolv.conf", RESOLV_CONF_MAX, &resolv_conf, &err))
		names_unsearch(buf_bytes(&resolv_conf), &host);
	if (!is_this_machine(&host) && !names_granted(trap->confinement->network.hosts, &host))
		trap_deny(trap, CAP_HOST, host.name);
}

static void close_end(void *end)
{
	close((int)(os_handle)end);
}

static int64_t refuse_queries(struct trap *trap, void *arg)
{
	os_handle end = (os_handle)arg;
	struct pollfd waiting = {(int)end, POLLIN};
	char query[DNS_MESSAGE_MAX];
	ssize_t n;

	trap_answer(trap, 0);
	while (poll(&waiting, 1, QUERY_WAIT_MS) == 1 && (n = recv((int)end, query, sizeof query, MSG_DONTWAIT)) > 0) {
		report(trap, (struct bytes){query, n});
		names_refuse(query, n);
		send((int)end, query, n, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	return TRAP_ANSWERED;
}

/* The resolver's socket cannot send, so it is swapped for one that leads to the warden. */
int64_t dns_connect(struct net_call *call)
{
	int ends[2], flags = fcntl((int)call->socket, F_GETFL) & O_NONBLOCK ? SOCK_NONBLOCK : 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, ends) < 0)
		return -errno;

	int result = trap_replace(call->trap, (int)call->trap->args[0], ends[0], true);
	close(ends[0]);
	if (result < 0) {
		close(ends[1]);
		return result;
	}
	return trap_offload(call->trap, refuse_queries, close_end, (void *)(os_handle)ends[1]);
}

int64_t dns_sendto(struct net_call *call)
{
	char query[DNS_MESSAGE_MAX];
	size_t n = call->trap->args[2] < sizeof query ? call->trap->args[2] : sizeof query;

	if (trap_read(call->trap, call->trap->args[1], query, n) == 0)
		report(call->trap, (struct bytes){query, n});
	return -EACCES;
}
