/* Reads the datagrams out of the calls that would send them. */
#include <netinet/udp.h>
#include <sys/uio.h>

#include "warden/filter.h"
#include "warden/net_udp.h"

#define DATAGRAM_MAX 65535
#define CONTROL_MAX 512
#define BATCH_MAX 64 /* sendmmsg may always send fewer than it was given */

static int add_part(struct trap *trap, uint64_t address, size_t n, struct buf *data)
{
	if (n > DATAGRAM_MAX - data->n)
		return -EMSGSIZE;
	if (n && trap_read(trap, address, buf_reserve(data, n), n) < 0)
		return -EFAULT;
	if (n)
		buf_commit(data, n);
	return 0;
}

static int add_parts(struct trap *trap, uint64_t address, size_t count, struct buf *data)
{
	int fault = count > UIO_MAXIOV ? -EMSGSIZE : 0;

	for (size_t i = 0; i < count && !fault; i++) {
		struct iovec part;

		if (!(fault = trap_read(trap, address + i * sizeof part, &part, sizeof part)))
			fault = add_part(trap, (uintptr_t)part.iov_base, part.iov_len, data);
	}
	return fault;
}

static int read_name(struct net_call *call, uint64_t address, socklen_t size)
{
	call->name = (struct sockname){.size = address ? size : 0};
	if (call->name.size > sizeof call->name.room)
		return -EINVAL;
	return call->name.size ? trap_read(call->trap, address, &call->name.room, size) : 0;
}

/* The other control messages steer or mark a packet, and are left out. */
static int segment_of(struct trap *trap, const struct msghdr *message)
{
	char control[CONTROL_MAX];
	size_t n = message->msg_controllen;
	struct cmsghdr header;
	uint16_t segment = 0;

	if (!n || n > sizeof control || trap_read(trap, (uintptr_t)message->msg_control, control, n) < 0)
		return 0;
	for (size_t at = 0; at + CMSG_LEN(sizeof segment) <= n; at += CMSG_ALIGN(header.cmsg_len)) {
		memcpy(&header, control + at, sizeof header);
		if (header.cmsg_len < sizeof header || header.cmsg_len > n)
			break;
		if (header.cmsg_level == IPPROTO_UDP && header.cmsg_type == UDP_SEGMENT)
			memcpy(&segment, control + at + CMSG_LEN(0), sizeof segment);
	}
	return segment;
}

static int64_t send_message(struct net_call *call, uint64_t address)
{
	OWNED(buf) struct buf data = {0};
	struct msghdr message;
	int fault = trap_read(call->trap, address, &message, sizeof message);

	if (fault || (fault = read_name(call, (uintptr_t)message.msg_name, message.msg_namelen)) ||
	    (fault = add_parts(call->trap, (uintptr_t)message.msg_iov, message.msg_iovlen, &data)))
		return fault;
	return udp_send(call, (struct datagram){buf_bytes(&data), segment_of(call->trap, &message)});
}

static int64_t send_batch(struct net_call *call, uint64_t address, unsigned count)
{
	unsigned done = 0;

	for (; done < count && done < BATCH_MAX; done++, address += sizeof(struct mmsghdr)) {
		int64_t sent = send_message(call, address);
		unsigned length = (unsigned)sent;

		if (sent >= 0)
			sent = trap_write(call->trap, address + offsetof(struct mmsghdr, msg_len), &length,
			                  sizeof length);
		if (sent < 0)
			return done ?: sent;
	}
	return done;
}

int64_t udp_write(struct net_call *call)
{
	OWNED(buf) struct buf data = {0};
	struct trap *trap = call->trap;

	if (trap->number == SYS_sendmsg)
		return send_message(call, ARG(1));
	if (trap->number == SYS_sendmmsg)
		return send_batch(call, ARG(1), (unsigned)ARG(2));

	int fault = read_name(call, trap->number == SYS_sendto ? ARG(4) : 0, (socklen_t)ARG(5));

	if (fault || (fault = (trap->number == SYS_writev ? add_parts : add_part)(trap, ARG(1), ARG(2), &data)))
		return fault;
	return udp_send(call, (struct datagram){buf_bytes(&data)});
}
