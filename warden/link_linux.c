/* Frames and descriptors over a blocking socket. */
#include "warden/link.h"

#include <sys/socket.h>

#include "common/os/descriptor.h"

#define READ_SIZE (16 * KIB)

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(FRAME_MAX_HANDLES * sizeof(int))];
};

ssize_t receive_with_handles(int channel, void *into, size_t size, int *handles, size_t room, size_t *count)
{
	union control control;
	struct iovec data = {into, size};
	struct msghdr message = {
	        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)};
	ssize_t n = TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC));
	struct cmsghdr *header = n > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	for (size_t i = 0; header && CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; i++) {
		int handle;

		memcpy(&handle, CMSG_DATA(header) + i * sizeof(int), sizeof(int));
		if (*count < room)
			handles[(*count)++] = handle;
		else
			close(handle);
	}
	return n;
}

bool send_with_handle(int channel, struct bytes bytes, int handle)
{
	union control control = {
	        {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	struct iovec data = {(void *)bytes.at, bytes.n};
	struct msghdr message = {
	        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_SPACE(sizeof(int))};

	memcpy(CMSG_DATA(&control.header), &handle, sizeof(int));
	return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) == (ssize_t)bytes.n;
}

static bool fill(struct link *link, size_t wanted)
{
	while (link->unread.n < wanted) {
		ssize_t n = receive_with_handles(link->fd, buf_reserve(&link->unread, READ_SIZE), READ_SIZE,
		                                 link->handles, countof(link->handles), &link->handle_count);

		if (n <= 0)
			return false;
		buf_commit(&link->unread, (size_t)n);
	}
	return true;
}

bool link_receive(struct link *link, struct arena *arena, struct message *message)
{
	struct frame frame;
	struct err err;

	if (!fill(link, FRAME_PREFIX))
		return false;
	size_t size = frame_length(link->unread.at);

	if (size > WIRE_MAX_BYTES || !fill(link, FRAME_PREFIX + size))
		return false;
	struct bytes packed = {arena_copy(arena, link->unread.at + FRAME_PREFIX, size), size};

	buf_drop(&link->unread, FRAME_PREFIX + size);
	if (!frame_parse(packed, arena, &frame, &err))
		return false;
	*message = frame.message;
	return true;
}

/* If hands is gone, the next read says so. */
void link_send(struct link *link, struct message message)
{
	OWNED(buf) struct buf packed = {0};
	struct err err;

	if (frame_pack(&(struct frame){.kind = FRAME_EVENT, .message = message}, &packed, &err))
		handle_write(link->fd, buf_bytes(&packed), &err);
}
