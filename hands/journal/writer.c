#include "hands/journal/writer.h"

#include "common/os/file.h"
#include "common/text.h"
#include "hands/journal/retention.h"

#define ARGV_MAX_BYTES 1024
#define LOG_ROOM (512 * KIB)
#define CHANGE_ROOM (16 * KIB)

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
	for (enum step_part part = PART_LOG; part < STEP_PARTS; part++)
		handle_release(&writer->blobs[part]);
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
	struct strs names = {0};
	struct err ignored;

	folder_list(step_path(writer->store, writer->info.step, part, &writer->change), &writer->change, &names,
	            &ignored);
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
	if (fs_lock(writer->log, true) && store_flush(writer->store, err) &&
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

static enum step_part part_of(const struct record *record)
{
	return record->flags & RECORD_SPARE ? PART_SPARE : PART_KEPT;
}

static bool open_blobs(struct writer *writer, enum step_part part, struct err *err)
{
	if (writer->blobs[part] != NO_HANDLE)
		return true;

	const char *path = step_path(writer->store, writer->info.step, part, &writer->change);

	return folder_make(path, err) &&
	       fs_open_folder((struct spot){writer->store->steps, strrchr(path, '/') + 1, path}, &writer->blobs[part],
	                      err);
}

static void count_bytes(struct writer *writer, enum step_part part, int64_t bytes)
{
	writer->store->head.bytes += bytes;
	writer->info.bytes += bytes;
	writer->info.spare_bytes += part == PART_SPARE ? bytes : 0;
}

static void drop_own_spare(struct writer *writer)
{
	handle_release(&writer->blobs[PART_SPARE]);
	retention_trash_part(writer->store, writer->info.step, PART_SPARE);
	retention_empty_trash(writer->store);
	count_bytes(writer, PART_SPARE, -writer->info.spare_bytes);
	writer->pending_bytes[PART_SPARE] = 0;
	writer->spare_dropped = true;
}

/* The cap does not hold for an undo, which mostly moves data into the journal as other data leaves. */
static bool find_room(struct writer *writer, enum step_part part, int64_t bytes, int64_t disk_bytes, struct err *err)
{
	struct store *store = writer->store;
	int64_t capped = writer->info.kind == STEP_COMMAND ? bytes : 0;

	if (retention_fits(store, capped, disk_bytes))
		return true;
	if (!writer->full && capped <= store->limits.max_bytes)
		retention_make_room(store, capped, disk_bytes);
	if (part == PART_KEPT && writer->info.spare_bytes && !retention_fits(store, capped, disk_bytes))
		drop_own_spare(writer);
	writer->full = !retention_fits(store, capped, disk_bytes);
	return !writer->full || (!capped && fs_space(store->head_file).free > disk_bytes + LOG_ROOM) ||
	       retention_refuse(store, bytes, err);
}

static bool copy_blob(struct writer *writer, const struct record *record, struct spot from, struct spot blob,
                      struct err *err)
{
	OWNED(handle) os_handle source = NO_HANDLE;
	OWNED(handle) os_handle copy = NO_HANDLE;
	int64_t space = record->state.space;
	struct err ignored;

	if (!fs_open(from, FS_READ, &source, err) || !fs_open(blob, FS_CREATE, &copy, err))
		return false;
	if (fs_clone(source, copy) ||
	    (find_room(writer, part_of(record), space, space, err) && fs_copy(source, copy, err)))
		return true;
	fs_remove(blob, false, &ignored);
	return false;
}

static bool begin_change(struct writer *writer, struct err *err)
{
	return writer_start(writer, err) && store_mark_busy(writer->store, writer->info.step, writer->log_bytes, err);
}

static bool save(struct writer *writer, struct record *record, struct spot from, enum saving how, struct err *err)
{
	enum step_part part = part_of(record);

	if (part == PART_SPARE && writer->spare_dropped)
		return err_set(err, ERR_LIMIT, "the journal is full");
	if (!begin_change(writer, err) ||
	    (how != SAVE_SHARED && !find_room(writer, part, record->state.space, 0, err)) ||
	    !open_blobs(writer, part, err))
		return false;

	struct blob_name name = blob_name(++writer->last_blob);
	struct spot blob = {writer->blobs[part], name.text, "the journal's copy"};
	bool linked = how != SAVE_COPY && fs_link(from, blob, err);

	if (!linked && !copy_blob(writer, record, from, blob, err))
		return false;
	record->blob = writer->last_blob;
	record->flags |= linked && how == SAVE_ITSELF ? RECORD_LINKED : 0;
	count_bytes(writer, part, record->state.space);
	writer->pending_bytes[part] += record->state.space;
	return true;
}

bool writer_save(struct writer *writer, struct record *record, struct spot from, enum saving how, struct err *err)
{
	if (save(writer, record, from, how, err) ||
	    (how == SAVE_ITSELF && fs_space(writer->store->head_file).free < CHANGE_ROOM &&
	     store_spend_ballast(writer->store, CHANGE_ROOM) && save(writer, record, from, how, err)))
		return true;
	record->flags |= RECORD_LOST;
	if (record->flags & RECORD_SPARE || writer->accepts_loss)
		return true;
	err->code = ERR_LIMIT;
	return err_context(err, "cannot save %s", record->path);
}

static bool append(struct writer *writer, struct err *err)
{
	struct err ignored;

	if (fs_write_at(writer->log, writer->log_bytes, buf_bytes(&writer->packed), err))
		return true;
	file_truncate(writer->log, writer->log_bytes, &ignored);
	return false;
}

static bool commit(struct writer *writer, struct err *err)
{
	struct store_head *head = &writer->store->head;

	if (!begin_change(writer, err))
		return false;
	writer->interruptions += head->last_seq != writer->info.last_seq;
	writer->info.last_seq = ++head->last_seq;
	FOR_EACH (record, writer->pending) {
		record->seq = head->last_seq;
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

static void withdraw(struct writer *writer)
{
	struct err ignored;

	if (writer->packed.n)
		file_truncate(writer->log, writer->log_bytes, &ignored);
	FOR_EACH (record, writer->pending) {
		record->step = writer->info.step;
		if (record->blob)
			file_remove(blob_path(writer->store, record, &writer->change), &ignored);
	}
	for (enum step_part part = PART_KEPT; part < STEP_PARTS; part++)
		count_bytes(writer, part, -writer->pending_bytes[part]);
}

void writer_confirm(struct writer *writer, bool happened)
{
	FOR_EACH (record, writer->pending)
		writer->info.lossy |= happened && record->kind != RECORD_SEEN &&
		                      (record->flags & (RECORD_LOST | RECORD_SPARE)) == RECORD_LOST;
	if (happened && writer->packed.n) {
		writer->log_bytes += (int64_t)writer->packed.n;
		count_bytes(writer, PART_LOG, (int64_t)writer->packed.n);
	} else {
		withdraw(writer);
	}
	writer->pending = (struct records){0};
	memset(writer->pending_bytes, 0, sizeof(writer->pending_bytes));
	buf_truncate(&writer->packed, 0);
	msgpack_zone_clear(arena_zone(&writer->change));
}
