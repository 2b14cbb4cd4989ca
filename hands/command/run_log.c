#include "hands/command/run_log.h"

#include <inttypes.h>

#include "common/os/file.h"
#include "common/text.h"
#include "hands/session/events.h"
#include "hands/session/upkeep.h"

#define LIVE_MAX_BYTES (64 * KIB)
#define END_BYTES (16 * KIB)
#define PIECE_BYTES MIB

static const char *path_of(const struct hands *hands, const char *session, int64_t command, struct arena *arena)
{
	return arena_format(arena, "%s/out/%" PRId64 ".rest", upkeep_scratch(hands, session, arena), command);
}

struct run_log run_log_new(const struct request *request)
{
	return (struct run_log){request, .file = NO_HANDLE};
}

void run_log_release(struct run_log *log)
{
	handle_release(&log->file);
	buf_release(&log->end);
}

int64_t run_log_room(const struct run_log *log)
{
	int64_t kept = log->request->caller.authority->settings.output_kept;

	return kept > LIVE_MAX_BYTES ? kept : LIVE_MAX_BYTES;
}

static void keep(struct run_log *log, struct bytes bytes)
{
	OWNED(arena) struct arena arena = {0};
	const struct session *session = log->request->caller.session;

	buf_add(&log->end, bytes.at, bytes.n);
	if (log->end.n > END_BYTES) {
		buf_drop(&log->end, text_cut(buf_bytes(&log->end), log->end.n - END_BYTES));
		log->has_gap = true;
	}
	if (log->file != NO_HANDLE ||
	    file_open(path_of(session->hands, session->record.info.id, log->request->id, &arena), FILE_APPEND,
	              &log->file, IGNORED))
		handle_write(log->file, bytes, IGNORED);
}

void run_log_add(struct run_log *log, struct command_output output)
{
	struct bytes all = output.data;
	bool had_room = log->used < run_log_room(log), live = log->used < LIVE_MAX_BYTES;

	output.last = false;
	output.data.n = live ? text_cut(all, (size_t)(LIVE_MAX_BYTES - log->used)) : 0;
	log->used += (int64_t)all.n + TAP_EVENT_COST;
	output.cut = live && log->used >= LIVE_MAX_BYTES;
	if (output.data.n || output.cut)
		request_publish(log->request, MSG_OF(command_output, &output));
	if (output.data.n < all.n)
		keep(log, (struct bytes){all.at + output.data.n, all.n - output.data.n});
	if (had_room && log->used >= run_log_room(log))
		keep(log, bytes_of("\n[any more was not kept: see the setting output_kept]\n"));
}

void run_log_tell_end(struct run_log *log)
{
	OWNED(buf) struct buf text = {0}, end = log->end;

	buf_puts(&text, log->has_gap ? "\n[...]\n" : "");
	buf_add(&text, end.at, end.n);
	if (end.n)
		request_publish(log->request, MSG(command_output, log->request->id, OS_STDOUT, buf_bytes(&text), true));
	log->end = (struct buf){0};
}

/* Where the file is gone, as after some days or in a branch, the last event stands in for it. */
static void add_events(struct hands *hands, const struct command_log *request, bool has_rest, struct buf *out)
{
	OWNED(query) sqlite3_stmt *rows = store_events_of(hands, request->session, command_output_shape()->name);

	while (db_row(rows)) {
		OWNED(arena) struct arena arena = {0};
		struct command_output output;

		if (MSG_UNPACK(db_bytes(rows, 1), command_output, &output, &arena, IGNORED) &&
		    output.command == request->command && !(output.last && has_rest))
			buf_add(out, output.data.at, output.data.n);
	}
}

/* The first piece is the events'. In the later ones, `after` is one more than the place in the file. */
bool on_command_log(struct peer *peer, struct call *call, struct command_log *request, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(buf) struct buf start = {0};
	struct session *live;
	const struct session_record *record = session_find(peer->hands, request->session, &live, &call->arena, err);

	if (!record)
		return false;
	if (live)
		events_flush(live);
	request->session = record->info.id;

	const char *path = path_of(peer->hands, request->session, request->command, &call->arena);

	if (request->after <= 0) {
		bool has_rest = file_info(path).kind == FILE_REGULAR;

		add_events(peer->hands, request, has_rest, &start);
		return call_answer(call, MSG(log_piece, buf_bytes(&start), has_rest));
	}

	char *piece = arena_alloc(&call->arena, PIECE_BYTES);
	int64_t got;

	if (!file_open(path, FILE_READ, &file, err) || !file_seek(file, request->after - 1, err) ||
	    (got = handle_read(file, piece, PIECE_BYTES, err)) < 0)
		return false;
	return call_answer(call, MSG(log_piece, {piece, (size_t)got}, got == PIECE_BYTES ? request->after + got : 0));
}
