/* An inherited stdin cannot be waited on, so each piece is read on a thread of its own. */
#include "cli/os/keys_windows.h"

#include "cli/os/stdio.h"

#define PIECE_BYTES (256 * KIB)
#define CANCEL_TRIES 100
#define CANCEL_WAIT_MS 5

struct reader {
	struct loop *loop;
	reader_fn *got;
	void *arg;
	bool wanted, is_console;
	struct timer *timer;
	struct waiter *waiter; /* for the thread, or else for a key */
	os_handle thread;

	bool has_piece;
	int64_t n;
	char piece[PIECE_BYTES];
};

static DWORD WINAPI read_piece(void *arg)
{
	struct reader *reader = arg;
	struct err err;

	reader->n = handle_read(os_stdio(OS_STDIN), reader->piece, sizeof(reader->piece), &err);
	reader->has_piece = reader->n >= 0 || err.code != ERR_CANCELLED;
	return 0;
}

/* Whether no thread is left. */
static bool join(struct reader *reader, DWORD ms)
{
	if (reader->thread != NO_HANDLE && WaitForSingleObject(native(reader->thread), ms) != WAIT_OBJECT_0)
		return false;
	handle_release(&reader->thread);
	return true;
}

static void stop_waiting(struct reader *reader)
{
	waiter_free(reader->waiter);
	reader->waiter = NULL;
}

/* A console is read only once a key is there, so that a question seldom has to take it from a read. */
static void advance(void *arg)
{
	struct reader *reader = arg;

	stop_waiting(reader);
	if (!reader->wanted)
		return;
	if (join(reader, 0) && reader->has_piece) {
		reader->has_piece = reader->wanted = false;
		reader->got(reader->arg, (struct bytes){reader->piece, reader->n < 0 ? 0 : (size_t)reader->n});
		return;
	}
	if (reader->thread == NO_HANDLE && (!reader->is_console || console_has_key(os_stdio(OS_STDIN))))
		reader->thread = portable(xchecked(CreateThread(NULL, 0, read_piece, reader, 0, NULL)));
	reader->waiter =
	        waiter_new(reader->loop, native(reader->thread == NO_HANDLE ? os_stdio(OS_STDIN) : reader->thread),
	                   true, advance, reader);
}

struct reader *reader_new(struct loop *loop, reader_fn *got, void *arg)
{
	struct reader *reader = xalloc(sizeof(*reader));

	reader->loop = loop;
	reader->got = got;
	reader->arg = arg;
	reader->is_console = handle_is_terminal(os_stdio(OS_STDIN));
	reader->timer = timer_new(loop, advance, reader);
	reader->thread = NO_HANDLE;
	return reader;
}

void reader_want(struct reader *reader, bool wanted)
{
	reader->wanted = wanted;
	stop_waiting(reader);
	timer_set(reader->timer, 0);

	/* The thread may not have begun its read when it is first cancelled. */
	for (int tries = 0; !wanted && reader->is_console && tries < CANCEL_TRIES; tries++) {
		if (join(reader, tries ? CANCEL_WAIT_MS : 0))
			break;
		CancelIoEx(native(os_stdio(OS_STDIN)), NULL);
	}
}

/* A read that is still blocked keeps its buffer, until the process ends. */
void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	reader_want(reader, false);
	timer_free(reader->timer);
	if (join(reader, 0))
		free(reader);
}

bool stdin_is_empty(void)
{
	os_handle input = os_stdio(OS_STDIN);

	if (handle_is_pipe(input))
		return !PeekNamedPipe(native(input), NULL, 0, NULL, NULL, NULL) && GetLastError() == ERROR_BROKEN_PIPE;
	return GetFileType(native(input)) != FILE_TYPE_DISK && !handle_is_terminal(input);
}

/* A named pipe could not carry it to hands. */
bool stdio_is_merged(void)
{
	return false;
}

os_handle stdio_duplicate(UNUSED enum os_stdio which)
{
	return NO_HANDLE;
}
