/* A warden's end of its channel to hands. It blocks: a warden has no event loop. */
#pragma once

#include "proto/frame.h"

struct link {
	int fd;
	struct buf unread;
	int handles[3]; /* the first that arrived */
	size_t handle_count;
};

/* False once hands is gone. The message lives in the arena. */
bool link_receive(struct link *link, struct arena *arena, struct message *message);
void link_send(struct link *link, struct message message);

/* One datagram or some of a stream, with the descriptors that came along; those past `room` are closed. */
ssize_t receive_with_handles(int channel, void *into, size_t size, int *handles, size_t room, size_t *count);
bool send_with_handle(int channel, struct bytes bytes, int handle);
