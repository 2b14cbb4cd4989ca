/* A stream over an overlapped pipe: at most one read and one write are under way. */
#include "common/os/win32.h"

#include "common/os/stream.h"

#define CHUNK_SIZE (64 * KIB)
#define POLL_READS 16

struct transfer {
	OVERLAPPED state;
	struct waiter *waiter;
	bool started, failed;
	char *chunk;
};

struct stream {
	os_handle handle;
	const struct stream_ops *ops;
	void *arg;
	struct transfer in, out;

	struct buf queue; /* what is being written stays here until it has been */
	size_t queue_sent;

	bool paused, closed, freed, owes_drained;
	int callbacks; /* running now; the last to return finishes stream_free */
};

size_t stream_backlog(const struct stream *stream)
{
	return stream->queue.n - stream->queue_sent;
}

static void note_start(struct transfer *transfer, BOOL succeeded)
{
	transfer->started = succeeded || GetLastError() == ERROR_IO_PENDING;
	transfer->failed = !transfer->started;
	if (transfer->failed)
		SetEvent(transfer->state.hEvent);
}

/* False while it is still under way. */
static bool collect(struct stream *stream, struct transfer *transfer, DWORD *n)
{
	*n = 0;
	if (!transfer->started)
		return true;
	if (!HasOverlappedIoCompleted(&transfer->state))
		return false;
	transfer->started = false;
	transfer->failed = !GetOverlappedResult(native(stream->handle), &transfer->state, n, FALSE);
	return true;
}

static void report_closed(struct stream *stream)
{
	stream->closed = true;
	stream->ops->closed(stream->arg);
}

static bool is_open(const struct stream *stream)
{
	return !stream->freed && !stream->closed;
}

static void leave_callback(struct stream *stream)
{
	if (--stream->callbacks || !stream->freed)
		return;
	free(stream->in.chunk);
	free(stream);
}

static void send_queue(struct stream *stream)
{
	struct transfer *out = &stream->out;

	for (DWORD n; collect(stream, out, &n);) {
		stream->queue_sent += n;
		if (out->failed || !stream_backlog(stream)) {
			buf_release(&stream->queue);
			stream->queue_sent = 0;
			return;
		}
		if (stream->queue_sent > stream_backlog(stream)) {
			buf_drop(&stream->queue, stream->queue_sent);
			stream->queue_sent = 0;
		}
		n = stream_backlog(stream) < CHUNK_SIZE ? (DWORD)stream_backlog(stream) : CHUNK_SIZE;
		memcpy(out->chunk, stream->queue.at + stream->queue_sent, n);
		note_start(out, WriteFile(native(stream->handle), out->chunk, n, NULL, &out->state));
	}
	stream->owes_drained = true;
}

static void on_written(void *arg)
{
	struct stream *stream = arg;

	send_queue(stream);
	if (stream->out.failed && !stream->ops->data && !stream->closed) {
		report_closed(stream);
	} else if (stream->owes_drained && !stream_backlog(stream)) {
		stream->owes_drained = false;
		if (stream->ops->drained)
			stream->ops->drained(stream->arg);
	}
}

void stream_write(struct stream *stream, struct bytes bytes)
{
	buf_add(&stream->queue, bytes.at, bytes.n);
	send_queue(stream);
}

static void start_read(struct stream *stream)
{
	note_start(&stream->in,
	           ReadFile(native(stream->handle), stream->in.chunk, CHUNK_SIZE, NULL, &stream->in.state));
}

/* Whether there may be more. */
static bool receive(struct stream *stream)
{
	DWORD n;

	if (!is_open(stream) || !collect(stream, &stream->in, &n))
		return false;
	if (stream->in.failed)
		report_closed(stream);
	else if (n)
		stream->ops->data(stream->arg, (struct bytes){stream->in.chunk, n});
	if (is_open(stream))
		start_read(stream);
	return true;
}

static void on_read(void *arg)
{
	struct stream *stream = arg;

	stream->callbacks++;
	if (!stream->paused)
		receive(stream);
	leave_callback(stream);
}

void stream_poll(struct stream *stream)
{
	int reads = 0;

	stream->callbacks++;
	while (reads < POLL_READS && receive(stream))
		reads++;
	leave_callback(stream);
}

static void transfer_init(struct transfer *transfer, struct loop *loop, loop_fn *done, struct stream *stream)
{
	transfer->state.hEvent = xchecked(CreateEventW(NULL, FALSE, FALSE, NULL));
	transfer->waiter = waiter_new(loop, transfer->state.hEvent, false, done, stream);
	transfer->chunk = xgrow(NULL, CHUNK_SIZE, 1);
}

static void transfer_end(struct transfer *transfer, os_handle handle)
{
	waiter_free(transfer->waiter);
	if (transfer->started)
		overlapped_abandon(handle, &transfer->state);
	if (transfer->state.hEvent)
		CloseHandle(transfer->state.hEvent);
}

struct stream *stream_new(struct loop *loop, os_handle handle, const struct stream_ops *ops, void *arg)
{
	struct stream *stream = xalloc(sizeof(*stream));

	*stream = (struct stream){handle, ops, arg};
	transfer_init(&stream->out, loop, on_written, stream);
	if (ops->data) {
		transfer_init(&stream->in, loop, on_read, stream);
		start_read(stream);
	}
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	transfer_end(&stream->in, stream->handle);
	transfer_end(&stream->out, stream->handle);
	handle_release(&stream->handle);
	free(stream->out.chunk);
	buf_release(&stream->queue);
	stream->freed = true;
	stream->callbacks++;
	leave_callback(stream);
}

void stream_pause(struct stream *stream, bool paused)
{
	if (stream->paused && !paused && stream->ops->data)
		SetEvent(stream->in.state.hEvent);
	stream->paused = paused;
}

/* A named pipe carries no handles, so the peer finds that none came. */
void stream_give(UNUSED struct stream *stream, os_handle handle)
{
	handle_release(&handle);
}

os_handle stream_take(UNUSED struct stream *stream)
{
	return NO_HANDLE;
}

void stream_accept_handles(UNUSED struct stream *stream)
{
}

bool stream_carries_handles(void)
{
	return false;
}
