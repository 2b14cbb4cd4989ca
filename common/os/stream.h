/* A byte stream over a pipe, socket or pseudo-terminal that is ours alone: it is made non-blocking.
 * No function here calls back, but stream_poll. A callback may free its stream. */
#pragma once

#include "common/os/loop.h"

struct stream;

struct stream_ops {
	void (*data)(void *arg, struct bytes bytes); /* NULL: the stream is only written */
	void (*drained)(void *arg);                  /* optional: a backlog has been written out */
	void (*closed)(void *arg);                   /* once: the end, or a failure */
};

/* Takes ownership of the handle. */
struct stream *stream_new(struct loop *loop, os_handle handle, const struct stream_ops *ops, void *arg);
void stream_free(struct stream *stream);

/* Writes what it can at once and queues the rest; watch stream_backlog to bound that. */
void stream_write(struct stream *stream, struct bytes bytes);
size_t stream_backlog(const struct stream *stream);

void stream_pause(struct stream *stream, bool paused);

/* Delivers what can be read right now, paused or not, up to one pipe's capacity. */
void stream_poll(struct stream *stream);

/* On a channel from ipc.h, a handle can travel with the next write. stream_give takes ownership.
 * stream_take yields the oldest that has arrived, or NO_HANDLE; until stream_accept_handles they
 * are closed unseen. */
void stream_give(struct stream *stream, os_handle handle);
os_handle stream_take(struct stream *stream);
void stream_accept_handles(struct stream *stream);
bool stream_carries_handles(void); /* not on Windows */
