#include "journal/store/writer.h"

#include "common/os/file.h"
#include "common/text.h"
#include "journal/store/retention.h"

#define ARGV_MAX_BYTES 1024

void writer_init(struct writer *writer, struct store *store, const struct step_info *info)
{
	*writer = (struct writer){.store = store, .log = NO_HANDLE, .blobs = {NO_HANDLE, NO_HANDLE, NO_HANDLE}};
	MSG_COPY(step_info, &writer->info, info, &writer->arena);
}

void writer_release(struct writer *writer)
{
	if (!writer->store)
		return;
	handle_release(&writer->log);
	for (enum step_part part = PART_LOG; part < STEP_PARTS; part++) {
		handle_release(&writer->blobs[part]);
		if (writer->packs[part].blob)
			handle_release(&writer->packs[part].file);
	}
	buf_release(&writer->packed);
	arena_release(&writer->change);
	arena_release(&writer->arena);
	writer->store = NULL;
}

struct step_info step_from_spec(const struct step_spec *spec, struct arena *arena)
{
	struct step_info info = {
	        .session = spec->session, .turn = spec->turn, .roots = spec->roots, .beyond_undo = spec->beyond_undo};
	size_t room = ARGV_MAX_BYTES;

	FOR_EACH (word, spec->argv) {
		size_t n = text_cut(bytes_of(*word), room);

		if (n == room || (*word)[n]) {
			strs_add(arena, &info.argv, arena_format(arena, "%.*s...", (int)n, *word));
			break;
		}
		strs_add(arena, &info.argv, *word);
		room -= n + 1;
	}
	return info;
}

/* After a power cut the head may lag behind the logs. */
static bool create_log(struct writer *writer, struct err *err)
{
	struct store *store = writer->store;

	while (!file_open(step_path(store, store->head.last_step + 1, PART_LOG, &writer->change), FILE_CREATE_NEW,
	                  &writer->log, err)) {
		if (err->code != ERR_CONFLICT)
			return false;
		store->head.last_step++;
	}
	writer->info.step = ++store->head.last_step;
	writer->info.started = clock_unix_ms();
	writer->info.first_seq = store->head.last_seq + 1;
	writer->info.last_seq = store->head.last_seq;
	return true;
}

static void skip_used_blobs(struct writer *writer, enum step_part part)
{
	struct strs names =
	        folder_names(step_path(writer->store, writer->info.step, part, &writer->change), &writer->change);

	FOR_EACH (name, names) {
		int64_t used = strtoll(*name, NULL, 10);

		writer->last_blob = used > writer->last_blob ? used : writer->last_blob;
	}
}

static bool reopen_log(struct writer *writer, struct err *err)
{
	const char *path = step_path(writer->store, writer->info.step, PART_LOG, &writer->change);

	skip_used_blobs(writer, PART_KEPT);
	skip_used_blobs(writer, PART_SPARE);
	if (writer->info.ended)
		writer->log_bytes = writer->info.log_bytes ? writer->info.log_bytes : file_info(path).size;
	writer->info.ended = writer->info.log_bytes = 0;
	writer->info.interrupted = false;
	return file_open(path, FILE_UPDATE, &writer->log, err) && file_truncate(writer->log, writer->log_bytes, err);
}

/* Only an undo may use up the ballast before its end. */
static bool relieve_disk(struct writer *writer, const struct err *err)
{
	if (err->code != ERR_LIMIT)
		return false;
	retention_make_room(writer->store, 0, LOG_ROOM);
	if (fs_space(writer->store->head_file).free >= LOG_ROOM)
		return true;
	if (writer->info.kind == STEP_COMMAND)
		store_spend_ballast(writer->store, CHANGE_ROOM);
	else
		store_drop_ballast(writer->store);
	return true;
}

static bool try_start(struct writer *writer, struct err *err)
{
	bool resumed = writer->info.step != 0;

	if (!(resumed ? reopen_log(writer, err) : create_log(writer, err)))
		return false;
	if (handle_lock(writer->log, true) && store_flush(writer->store, err) &&
	    catalog_begin(writer->store, &writer->info, writer->log, &writer->log_bytes, err)) {
		writer->info.log_start = resumed ? writer->info.log_start : writer->log_bytes;
		return true;
	}
	handle_release(&writer->log);
	if (!resumed) {
		retention_trash_part(writer->store, writer->info.step, PART_LOG);
		writer->store->head.last_step--;
		writer->info.step = 0;
	}
	return false;
}

bool writer_start(struct writer *writer, struct err *err)
{
	if (writer->log != NO_HANDLE)
		return true;
	if (writer->info.kind == STEP_COMMAND)
		store_take_ballast(writer->store);
	return try_start(writer, err) || (relieve_disk(writer, err) && try_start(writer, err));
}

struct record *writer_add(struct writer *writer, struct record record)
{
	struct record *added = LIST_PUSH(&writer->change, writer->pending);

	*added = record;
	return added;
}

void writer_count(struct writer *writer, enum step_part part, int64_t bytes)
{
	writer->store->head.bytes += bytes;
	writer->info.bytes += bytes;
	writer->info.spare_bytes += part == PART_SPARE ? bytes : 0;
}

bool writer_begin_change(struct writer *writer, struct err *err)
{
	return writer_start(writer, err) && store_mark_busy(writer->store, writer->info.step, writer->log_bytes, err);
}

static bool append(struct writer *writer, struct err *err)
{
	if (fs_write_at(writer->log, writer->log_bytes, buf_bytes(&writer->packed), err))
		return true;
	file_truncate(writer->log, writer->log_bytes, IGNORED);
	return false;
}

static bool is_at_root(const struct record *record, struct strs roots)
{
	bool of_entry = record->kind == RECORD_CREATE || (record->kind >= RECORD_REMOVE && record->kind <= RECORD_LINK);

	return of_entry && (strs_has(roots, record->path) || (record->to && strs_has(roots, record->to)));
}

static bool commit(struct writer *writer, struct err *err)
{
	struct store_head *head = &writer->store->head;

	if (!writer_begin_change(writer, err))
		return false;
	writer->interruptions += head->last_seq != writer->info.last_seq;
	writer->info.last_seq = ++head->last_seq;
	FOR_EACH (record, writer->pending) {
		record->seq = head->last_seq;
		writer->info.at_root |= is_at_root(record, writer->info.roots);
		writer->log_is_needed |= (record->blob || record->unsaved) && !(record->flags & RECORD_SPARE);
		record_pack(record, &writer->packed);
	}
	return append(writer, err) || (relieve_disk(writer, err) && append(writer, err));
}

bool writer_commit(struct writer *writer, struct err *err)
{
	bool precious = false;

	if (!writer->pending.n || commit(writer, err))
		return true;
	buf_truncate(&writer->packed, 0);
	FOR_EACH (record, writer->pending)
		precious |= record->kind != RECORD_SEEN && !(record->flags & RECORD_SPARE);
	err->code = ERR_LIMIT;
	if (precious && !writer->accepts_loss)
		return err_context(err, "cannot record the change");
	FOR_EACH (record, writer->pending)
		record->flags |= RECORD_LOST;
	return true;
}

void writer_rest(struct writer *writer)
{
	if (writer->log_is_needed && writer->log != NO_HANDLE)
		fs_start_sync(writer->log);
	writer->log_is_needed = false;
}

static void withdraw(struct writer *writer)
{
	if (writer->packed.n)
		file_truncate(writer->log, writer->log_bytes, IGNORED);
	FOR_EACH (record, writer->pending) {
		record->step = writer->info.step;
		if (!record->blob)
			continue;
		file_remove(blob_path(writer->store, record, &writer->change), IGNORED);
		file_remove(shelf_path(writer->store, record, &writer->change), IGNORED);
	}
	for (enum step_part part = PART_KEPT; part < STEP_PARTS; part++)
		writer_count(writer, part, -writer->pending_bytes[part]);
}

void writer_confirm(struct writer *writer, bool happened)
{
	FOR_EACH (record, writer->pending)
		writer->info.lossy |= happened && record->kind != RECORD_SEEN &&
		                      (record->flags & (RECORD_LOST | RECORD_SPARE)) == RECORD_LOST;
	if (happened && writer->packed.n) {
		writer->log_bytes += (int64_t)writer->packed.n;
		writer_count(writer, PART_LOG, (int64_t)writer->packed.n);
	} else {
		withdraw(writer);
	}
	writer->pending = (struct records){0};
	memset(writer->pending_bytes, 0, sizeof(writer->pending_bytes));
	buf_truncate(&writer->packed, 0);
	msgpack_zone_clear(arena_zone(&writer->change));
}
