/* A resolver that does not connect its socket, such as musl's, takes a reply only from the server that it asked, and
 * the warden cannot send from there. So it has the socket send itself the reply, behind a label with that address, and
 * carries out the call that reads such a datagram. */
#include <sys/uio.h>

#include "warden/filter.h"
#include "warden/net_names.h"
#include "warden/net_udp.h"

#define MARK "waldo's reply"

struct labelled {
	char mark[sizeof MARK];
	struct sockname from;
	char data[2 * DNS_MESSAGE_MAX];
};

#define LABEL_SIZE offsetof(struct labelled, data)

int udp_reply(struct net_call *call, struct bytes data)
{
	struct labelled reply;

	if (data.n > sizeof reply.data)
		return -EMSGSIZE;
	memset(&reply, 0, sizeof reply);
	memcpy(reply.mark, MARK, sizeof MARK);
	memcpy(&reply.from, &call->name, sizeof reply.from);
	memcpy(reply.data, data.at, data.n);
	return udp_send_to_itself(call, (struct bytes){(char *)&reply, LABEL_SIZE + data.n});
}

/* The size of its data, or -1 if the next datagram is no reply. Another sender's label counts for nothing. */
static ssize_t peek_reply(int socket, struct labelled *reply)
{
	struct sockname sender = {.size = sizeof sender.room}, own = sender;
	ssize_t n = recvfrom(socket, reply, sizeof *reply, MSG_PEEK | MSG_DONTWAIT, &sender.any, &sender.size);
	bool labelled = n >= (ssize_t)LABEL_SIZE && memcmp(reply->mark, MARK, sizeof MARK) == 0 &&
	                reply->from.size <= sizeof reply->from.room;

	return labelled && getsockname(socket, &own.any, &own.size) == 0 && own.v4.sin_port == sender.v4.sin_port
	               ? n - (ssize_t)LABEL_SIZE
	               : -1;
}

static int write_sender(struct trap *trap, uint64_t name, uint64_t size_at, const struct sockname *from)
{
	socklen_t room;

	if (!name)
		return 0;
	return trap_read(trap, size_at, &room, sizeof room)
	               ?: trap_write(trap, name, &from->room, room < from->size ? room : from->size)
	                          ?: trap_write(trap, size_at, &from->size, sizeof from->size);
}

/* Resolvers read into one buffer, and all but the first are left empty. */
static int64_t write_message(struct trap *trap, const struct labelled *reply, size_t n)
{
	struct msghdr message;
	struct iovec part = {0};

	if (trap_read(trap, ARG(1), &message, sizeof message) ||
	    (message.msg_iovlen && trap_read(trap, (uintptr_t)message.msg_iov, &part, sizeof part)))
		return -EFAULT;
	message.msg_controllen = 0;
	message.msg_flags = n > part.iov_len ? MSG_TRUNC : 0;
	n = n > part.iov_len ? part.iov_len : n;
	if (trap_write(trap, (uintptr_t)part.iov_base, reply->data, n) ||
	    trap_write(trap, ARG(1), &message, sizeof message))
		return -EFAULT;
	return write_sender(trap, (uintptr_t)message.msg_name, ARG(1) + offsetof(struct msghdr, msg_namelen),
	                    &reply->from)
	               ?: (int64_t)n;
}

int64_t udp_read(struct net_call *call)
{
	struct trap *trap = call->trap;
	struct labelled reply;
	ssize_t n = peek_reply(call->socket, &reply);
	uint64_t flags = ARG(trap->number == SYS_recvmsg ? 2 : 3);

	if (n < 0 || (flags & MSG_ERRQUEUE))
		return TRAP_CONTINUE;
	if (!(flags & MSG_PEEK))
		recv(call->socket, NULL, 0, MSG_DONTWAIT);
	if (trap->number == SYS_recvmsg)
		return write_message(trap, &reply, (size_t)n);
	n = (size_t)n < ARG(2) ? n : (ssize_t)ARG(2);
	return trap_write(trap, ARG(1), reply.data, (size_t)n) ?: write_sender(trap, ARG(4), ARG(5), &reply.from) ?: n;
}
