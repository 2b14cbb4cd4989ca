#include "common/os/stream.h"

#include "common/buf.h"
#include "common/os/descriptor.h"

#define READ_SIZE (64 * KIB)
#define POLL_READS 16 /* a pipe holds at most 1 MiB */

/* A handle that leaves with the byte at `offset` of all that was ever written. */
struct gift {
	uint64_t offset;
	os_handle handle;
};

struct stream {
	os_handle handle;
	struct watch *watch;
	const struct stream_ops *ops;
	void *arg;

	struct buf queue;
	size_t queue_sent;
	uint64_t sent;
	struct gift *gifts;
	size_t gift_count;

	int arrived[MESSAGE_MAX_HANDLES];
	size_t arrived_count;
	bool cut_short; /* the kernel ends a read where handles came, however much follows */

	bool paused, accepts_handles, write_failed, closed, freed;
	int callbacks; /* running now; the last to return finishes stream_free */
};

size_t stream_backlog(const struct stream *stream)
{
	return stream->queue.n - stream->queue_sent;
}

/* After a failed write, a stream that is read still delivers what the peer sent before it left. */
static void update_watch(struct stream *stream)
{
	bool reads = stream->ops->data && !stream->paused;
	bool writes = stream->write_failed ? !stream->ops->data : stream_backlog(stream) > 0;

	if (!stream->freed)
		watch_set(stream->watch, stream->closed ? 0 : (reads ? WATCH_READ : 0) | (writes ? WATCH_WRITE : 0));
}

static void report_closed(struct stream *stream)
{
	stream->closed = true;
	update_watch(stream);
	stream->ops->closed(stream->arg);
}

static ssize_t send_with_gifts(struct stream *stream, struct bytes bytes, size_t count)
{
	int handles[MESSAGE_MAX_HANDLES];

	for (size_t i = 0; i < count; i++)
		handles[i] = (int)stream->gifts[i].handle;

	ssize_t n = send_with_handles((int)stream->handle, bytes, handles, count);

	if (n > 0) {
		for (size_t i = 0; i < count; i++)
			handle_release(&stream->gifts[i].handle);
		stream->gift_count -= count;
		memmove(stream->gifts, stream->gifts + count, stream->gift_count * sizeof(*stream->gifts));
	}
	return n;
}

/* How much of `bytes` is dealt with. After a failure, that is all of it. */
static size_t send_some(struct stream *stream, struct bytes bytes)
{
	size_t done = 0;

	while (done < bytes.n && !stream->write_failed) {
		struct bytes part = {bytes.at + done, bytes.n - done};
		size_t due = 0;

		while (due < stream->gift_count && due < MESSAGE_MAX_HANDLES &&
		       stream->gifts[due].offset <= stream->sent)
			due++;
		if (due < stream->gift_count && stream->gifts[due].offset - stream->sent < part.n)
			part.n = stream->gifts[due].offset - stream->sent;

		ssize_t n = due ? send_with_gifts(stream, part, due) : write((int)stream->handle, part.at, part.n);

		if (n > 0) {
			done += (size_t)n;
			stream->sent += (size_t)n;
		} else if (n < 0 && errno == EAGAIN) {
			return done;
		} else if (n == 0 || errno != EINTR) {
			stream->write_failed = true;
		}
	}
	return bytes.n;
}

void stream_write(struct stream *stream, struct bytes bytes)
{
	size_t done = stream_backlog(stream) ? 0 : send_some(stream, bytes);

	if (done < bytes.n)
		buf_add(&stream->queue, bytes.at + done, bytes.n - done);
	update_watch(stream);
}

static void flush(struct stream *stream)
{
	stream->queue_sent += send_some(
	        stream, (struct bytes){buf_text(&stream->queue) + stream->queue_sent, stream_backlog(stream)});
	if (!stream_backlog(stream)) {
		buf_release(&stream->queue);
		stream->queue_sent = 0;
	} else if (stream->queue_sent > stream_backlog(stream)) {
		buf_drop(&stream->queue, stream->queue_sent);
		stream->queue_sent = 0;
	}
	update_watch(stream);
	if (stream->write_failed && !stream->ops->data)
		report_closed(stream);
	else if (!stream_backlog(stream) && stream->ops->drained)
		stream->ops->drained(stream->arg);
}

/* Whether there may be more. */
static bool receive(struct stream *stream)
{
	char chunk[READ_SIZE];
	size_t before = stream->arrived_count;
	ssize_t n = stream->accepts_handles
	                    ? receive_with_handles((int)stream->handle, chunk, sizeof(chunk), stream->arrived,
	                                           countof(stream->arrived), &stream->arrived_count)
	                    : read((int)stream->handle, chunk, sizeof(chunk));

	stream->cut_short = stream->arrived_count > before;
	if (n > 0)
		stream->ops->data(stream->arg, (struct bytes){chunk, (size_t)n});
	else if (n == 0 || (errno != EAGAIN && errno != EINTR))
		report_closed(stream);
	return n > 0;
}

static bool is_open(const struct stream *stream)
{
	return !stream->freed && !stream->closed;
}

static void leave_callback(struct stream *stream)
{
	if (--stream->callbacks == 0 && stream->freed)
		free(stream);
}

static void on_ready(void *arg, UNUSED os_handle handle, int ready)
{
	struct stream *stream = arg;

	stream->callbacks++;
	if (ready & WATCH_WRITE)
		flush(stream);
	for (int reads = 0; reads < POLL_READS && (ready & WATCH_READ) && is_open(stream) && !stream->paused; reads++)
		if (!receive(stream) || !stream->cut_short)
			break;
	leave_callback(stream);
}

void stream_poll(struct stream *stream)
{
	int reads = 0;

	stream->callbacks++;
	while (reads < POLL_READS && is_open(stream) && receive(stream))
		reads++;
	leave_callback(stream);
}

struct stream *stream_new(struct loop *loop, os_handle handle, const struct stream_ops *ops, void *arg)
{
	struct stream *stream = xalloc(sizeof(*stream));

	fcntl((int)handle, F_SETFL, fcntl((int)handle, F_GETFL) | O_NONBLOCK);
	*stream = (struct stream){handle, watch_new(loop, handle, on_ready, stream), ops, arg};
	update_watch(stream);
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	watch_free(stream->watch);
	handle_release(&stream->handle);
	for (size_t i = 0; i < stream->gift_count; i++)
		handle_release(&stream->gifts[i].handle);
	for (size_t i = 0; i < stream->arrived_count; i++)
		close(stream->arrived[i]);
	free(stream->gifts);
	buf_release(&stream->queue);
	stream->freed = true;
	if (!stream->callbacks)
		free(stream);
}

void stream_pause(struct stream *stream, bool paused)
{
	stream->paused = paused;
	update_watch(stream);
}

void stream_give(struct stream *stream, os_handle handle)
{
	stream->gifts = xgrow(stream->gifts, stream->gift_count + 1, sizeof(*stream->gifts));
	stream->gifts[stream->gift_count++] = (struct gift){stream->sent + stream_backlog(stream), handle};
}

os_handle stream_take(struct stream *stream)
{
	os_handle oldest = stream->arrived[0];

	if (!stream->arrived_count)
		return NO_HANDLE;
	memmove(stream->arrived, stream->arrived + 1, --stream->arrived_count * sizeof(*stream->arrived));
	return oldest;
}

void stream_accept_handles(struct stream *stream)
{
	stream->accepts_handles = true;
}

bool stream_carries_handles(void)
{
	return true;
}
