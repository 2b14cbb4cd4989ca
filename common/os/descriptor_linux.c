#include "common/os/descriptor.h"

#include <sys/socket.h>

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(MESSAGE_MAX_HANDLES * sizeof(int))];
};

ssize_t receive_with_handles(int channel, void *into, size_t size, int *handles, size_t room, size_t *count)
{
	union control control;
	struct iovec data = {into, size};
	struct msghdr message = {
	        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)};
	ssize_t n = TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC));
	struct cmsghdr *header = n > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
		return n;
	for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; i++) {
		int handle;

		memcpy(&handle, CMSG_DATA(header) + i * sizeof(int), sizeof(int));
		if (*count < room)
			handles[(*count)++] = handle;
		else
			close(handle);
	}
	return n;
}

ssize_t send_with_handles(int channel, struct bytes bytes, const int *handles, size_t count)
{
	size_t size = count * sizeof(int);
	union control control = {{.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	struct iovec data = {(void *)bytes.at, bytes.n};
	struct msghdr message = {
	        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_SPACE(size)};

	memcpy(CMSG_DATA(&control.header), handles, size);
	return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL));
}

bool send_with_handle(int channel, struct bytes bytes, int handle)
{
	return send_with_handles(channel, bytes, &handle, 1) == (ssize_t)bytes.n;
}

struct sockaddr_un abstract_address(const char *name)
{
	struct sockaddr_un address = {AF_UNIX};

	memcpy(address.sun_path + 1, name, strnlen(name, sizeof(address.sun_path) - 1));
	return address;
}
