#include "hands/command/pipes.h"

#include <inttypes.h>

#include "common/text.h"
#include "hands/session/events.h"

#define LIVE_MAX_BYTES (64 * KIB)
#define ERRORS_MAX_BYTES (16 * KIB)
#define INPUT_BACKLOG (256 * KIB)
#define SHOWN_MIN 256
#define SHOWN_MAX MIB

static void prepare_output(struct command *command, int index)
{
	const struct session *session = command->session;
	const struct settings *settings = &session->setup->settings;
	const struct order *order = &command->order;
	bool whole = order->exec.streamed || (index == 0 && order->kind != COMMAND_PLAIN);
	bool masked = order->from_brain && !(index == 0 && order->kind == COMMAND_TOOL);
	int64_t shown = settings->output_shown < SHOWN_MIN ? SHOWN_MIN : settings->output_shown;

	spool_init(&command->outputs[index], masked ? session->mask : NULL,
	           whole ? 0 : (size_t)(shown < SHOWN_MAX ? shown : SHOWN_MAX), settings->output_kept,
	           arena_format(&command->arena, "%s/out/%" PRId64 "-%s", session->scratch, command->id,
	                        index ? "stderr" : "stdout"));
}

void pipes_prepare(struct command *command)
{
	prepare_output(command, 0);
	prepare_output(command, 1);
}

static void close_stream(struct command *command, int index)
{
	stream_free(command->streams[index]);
	command->streams[index] = NULL;
}

/* Output. */

static bool is_shown_live(const struct command *command)
{
	const struct order *order = &command->order;

	return order->from_brain && order->kind == COMMAND_PLAIN && !str_eq(order->exec.tool, "repl") &&
	       command->live_bytes < LIVE_MAX_BYTES;
}

static void keep_output(struct command *command, int stream, struct bytes bytes, bool last)
{
	OWNED(buf) struct buf scratch = {0};
	struct spool *output = &command->outputs[stream - 1];

	bytes = spool_add(output, bytes, last, &scratch);
	if ((stream == OS_STDERR || command->launch.merged) && bytes.n) {
		buf_add(&command->errors, bytes.at, bytes.n);
		if (command->errors.n > 2 * ERRORS_MAX_BYTES)
			buf_drop(&command->errors, command->errors.n - ERRORS_MAX_BYTES);
	}
	if (bytes.n && is_shown_live(command)) {
		bytes.n = text_cut(bytes, (size_t)(LIVE_MAX_BYTES - command->live_bytes));
		command->live_bytes += (int64_t)bytes.n + 64; /* so that a trickle runs out too */
		events_publish(command->session, MSG(command_output, command->id, stream, bytes));
	}
}

static void take_output(struct command *command, int stream, struct bytes bytes)
{
	keep_output(command, stream, bytes, false);
	command_throttle(command, command->throttled);
	command_notify(command);
}

void command_flush(struct command *command, int stream)
{
	if (command->outputs[stream - 1].unsure.n)
		keep_output(command, stream, bytes_of(""), true);
}

void command_throttle(struct command *command, bool throttled)
{
	command->throttled = throttled;
	for (int stream = OS_STDOUT; stream <= OS_STDERR; stream++)
		if (command->streams[stream])
			stream_pause(command->streams[stream],
			             throttled || spool_recent(&command->outputs[stream - 1]).n >= SPOOL_WHOLE_MAX);
}

static void on_stdout(void *command, struct bytes bytes)
{
	take_output(command, OS_STDOUT, bytes);
}

static void on_stderr(void *command, struct bytes bytes)
{
	take_output(command, OS_STDERR, bytes);
}

static void on_stdout_closed(void *command)
{
	close_stream(command, OS_STDOUT);
}

static void on_stderr_closed(void *command)
{
	close_stream(command, OS_STDERR);
}

void pipes_drain(struct command *command)
{
	for (int stream = OS_STDOUT; stream <= OS_STDERR; stream++) {
		if (command->streams[stream])
			stream_poll(command->streams[stream]);
		command_flush(command, stream);
	}
}

/* Input. */

static void on_stdin_closed(void *command)
{
	close_stream(command, OS_STDIN);
	command_notify(command);
}

static void on_stdin_drained(void *arg)
{
	struct command *command = arg;

	if (command->input_ended)
		close_stream(command, OS_STDIN);
	command_notify(command);
}

void command_write(struct command *command, struct bytes input, bool end)
{
	struct stream *stream = command->streams[OS_STDIN];

	if (!stream || command->input_ended)
		return;
	stream_write(stream, input);
	if (end && command->launch.terminal)
		stream_write(stream, bytes_of("\004"));
	else if (end)
		command->input_ended = true;
	if (command->input_ended && !stream_backlog(stream))
		close_stream(command, OS_STDIN);
}

bool command_input_full(const struct command *command)
{
	return command->state == COMMAND_WAITING ||
	       (command->streams[OS_STDIN] && stream_backlog(command->streams[OS_STDIN]) > INPUT_BACKLOG);
}

void pipes_open(struct command *command, const os_handle stdio[3])
{
	static const struct stream_ops stream_ops[] = {
	        {NULL, on_stdin_drained, on_stdin_closed},
	        {on_stdout, NULL, on_stdout_closed},
	        {on_stderr, NULL, on_stderr_closed},
	};

	for (int stream = OS_STDIN; stream <= OS_STDERR; stream++)
		if (stdio[stream] != NO_HANDLE)
			command->streams[stream] =
			        stream_new(command->session->hands->loop, stdio[stream], &stream_ops[stream], command);
}

void pipes_close(struct command *command)
{
	for (int stream = OS_STDIN; stream <= OS_STDERR; stream++)
		close_stream(command, stream);
}
