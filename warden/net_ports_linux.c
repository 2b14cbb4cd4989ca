/* Who listens on a port: the kernel names the sockets, and the session remembers its own. */
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include "warden/net_call.h"

#define BOOT_ID_LENGTH 36

/* A cookie is never used twice in one boot, but a session outlives a boot. */
static const char *key_of(struct trap *trap, uint64_t cookie)
{
	OWNED(fd) int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char boot[BOOT_ID_LENGTH + 1] = "";

	if (file < 0 || read(file, boot, BOOT_ID_LENGTH) != BOOT_ID_LENGTH)
		return NULL;
	return arena_format(trap->arena, "port:%s:%llu", boot, (unsigned long long)cookie);
}

int ports_claim(struct trap *trap, int socket)
{
	uint64_t cookie;

	if (getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie}) < 0)
		return -errno;
	return trap_remember(trap, key_of(trap, cookie)) ? 0 : -ENOBUFS;
}

static bool is_wildcard(struct address address)
{
	return address_classify(address) == ADDRESS_UNSPECIFIED;
}

static bool is_v6_only(const struct nlmsghdr *header)
{
	const char *at = (const char *)header + NLMSG_SPACE(sizeof(struct inet_diag_msg));
	const char *end = (const char *)header + header->nlmsg_len;
	struct nlattr attribute;

	for (; at + NLA_HDRLEN < end; at += NLA_ALIGN(attribute.nla_len)) {
		memcpy(&attribute, at, sizeof attribute);
		if (attribute.nla_type == INET_DIAG_SKV6ONLY)
			return at[NLA_HDRLEN];
		if (attribute.nla_len < NLA_HDRLEN)
			break;
	}
	return false;
}

static bool could_take(const struct nlmsghdr *header, struct address address)
{
	const struct inet_diag_msg *listener = NLMSG_DATA(header);
	struct address bound = address_of_v4(listener->id.idiag_src);

	if (listener->idiag_family == AF_INET6)
		memcpy(bound.bytes, listener->id.idiag_src, sizeof bound.bytes);
	if (address_is_v4(bound) == address_is_v4(address))
		return is_wildcard(bound) || is_wildcard(address) || address_equal(bound, address);
	return address_is_v4(address) && is_wildcard(bound) && !is_v6_only(header);
}

static enum port_owner owner_of(struct trap *trap, const struct inet_diag_msg *listener)
{
	const char *key = key_of(trap, (uint64_t)listener->id.idiag_cookie[1] << 32 | listener->id.idiag_cookie[0]);

	return trap_recall(trap, key) || trap_recall_from(trap, trap->confinement->neighbours, key) ? PORT_SESSION
	                                                                                            : PORT_OUTSIDER;
}

/* This older form of the request covers IPv4 and IPv6 in one walk of the kernel's table. */
static bool ask_for_listeners(int diag, int port)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req body;
	} request = {
	        {.nlmsg_len = sizeof request, .nlmsg_type = TCPDIAG_GETSOCK, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
	        {.id.idiag_sport = htons(port), .idiag_states = 1 << TCP_LISTEN},
	};

	return send(diag, &request, sizeof request, 0) == sizeof request;
}

static bool ask_for_receivers(int diag, int family, int port)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
	        {.nlmsg_len = sizeof request,
	         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
	         .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
	        {family, IPPROTO_UDP, .idiag_states = UINT32_MAX, .id.idiag_sport = htons(port)},
	};

	return send(diag, &request, sizeof request, 0) == sizeof request;
}

/* Reads one answer to its end, unless it meets an outsider. `owner` is what earlier ones have shown. */
static int read_owner(struct trap *trap, int diag, struct address address, enum port_owner owner)
{
	_Alignas(struct nlmsghdr) char reply[8 * KIB];

	for (ssize_t n; (n = recv(diag, reply, sizeof reply, 0)) > 0;) {
		for (struct nlmsghdr *header = (void *)reply; NLMSG_OK(header, n); header = NLMSG_NEXT(header, n)) {
			/* Both begin with an error code. A kernel without inet_diag gives one. */
			if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
				return *(int *)NLMSG_DATA(header) ? -EPROTONOSUPPORT : (int)owner;
			if (could_take(header, address) &&
			    (owner = owner_of(trap, NLMSG_DATA(header))) == PORT_OUTSIDER)
				return owner;
		}
	}
	return -EIO;
}

int ports_owner(struct trap *trap, struct address address, int port)
{
	OWNED(fd) int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	return diag >= 0 && ask_for_listeners(diag, port) ? read_owner(trap, diag, address, PORT_NOBODY) : -errno;
}

int ports_udp_owner(struct trap *trap, struct address address, int port)
{
	OWNED(fd) int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (diag < 0 || !ask_for_receivers(diag, AF_INET, port))
		return -errno;

	int owner = read_owner(trap, diag, address, PORT_NOBODY);

	if (owner < 0 || owner == PORT_OUTSIDER)
		return owner;
	return ask_for_receivers(diag, AF_INET6, port) ? read_owner(trap, diag, address, owner) : -errno;
}
