/* Records are written before their change, so a process that dies with the journal's lock may leave those of something
 * that never happened. Whoever takes the lock next looks at the disk, on which no journalled change has been made
 * since. */
#include "journal/store/mend.h"

#include "common/os/file.h"

struct settling {
	struct store *store;
	int64_t step;
	struct arena arena;
	struct cursor cursor;
	struct buf text;
	os_handle log;

	struct records records;
	size_t earlier;     /* how many come before the last change's */
	int64_t start, end; /* of the last change, in the log */
};

static void settling_release(struct settling *settling)
{
	handle_release(&settling->log);
	buf_release(&settling->text);
	cursor_release(&settling->cursor);
	arena_release(&settling->arena);
}

/* The records of one change share a sequence number. */
static void find_last_change(struct settling *settling)
{
	struct records *records = &settling->records;
	struct bytes rest = buf_bytes(&settling->text), body;

	for (const char *frame = rest.at; frame_next(&rest, &body); frame = rest.at) {
		size_t n = records->n;

		records_parse((struct bytes){frame, (size_t)(rest.at - frame)}, settling->step, &settling->arena,
		              records);
		if (records->n > n && (!n || records->at[n].seq != records->at[n - 1].seq)) {
			settling->earlier = n;
			settling->start = frame - settling->text.at;
		}
		settling->end = rest.at - settling->text.at;
	}
}

/* A change's last record tells what to look for. */
static bool took_place(const struct record *last, const struct fs_state *now)
{
	switch (last->kind) {
	case RECORD_CREATE:
	case RECORD_LINK:
		return now->kind != FS_NONE && (!last->state.id || now->id == last->state.id);
	case RECORD_REMOVE:
	case RECORD_MOVE:
	case RECORD_EXCHANGE:
		return now->id != last->state.id;
	default:
		return true;
	}
}

/* An undo learns the ID of what it makes only afterwards, and must know it again to restore hard links to it. */
static void add_alias(struct settling *settling, const struct record *creation, int64_t id)
{
	OWNED(buf) struct buf packed = {0};
	struct record alias = record_alias(creation->path, id, creation->was);

	alias.seq = creation->seq;
	record_pack(&alias, &packed);
	fs_write_at(settling->log, settling->end, buf_bytes(&packed), IGNORED);
}

/* Where nothing can be told, the records stand. */
static void judge_last_change(struct settling *settling)
{
	const struct record *last = &settling->records.at[settling->records.n - 1];
	struct store_head *head = &settling->store->head;
	struct fs_state now;

	head->last_seq = last->seq > head->last_seq ? last->seq : head->last_seq;
	if (!fs_look(&settling->cursor, last->kind == RECORD_LINK ? last->to : last->path, &settling->arena, &now))
		return;
	if (!took_place(last, &now)) {
		if (file_truncate(settling->log, settling->start, IGNORED))
			settling->records.n = settling->earlier;
	} else if (last->kind == RECORD_CREATE && last->was && last->was != now.id) {
		add_alias(settling, last, now.id);
	}
}

/* A file is linked into the journal before it is recorded. One that then stayed must not keep the extra name. */
static void unlink_unrecorded(struct settling *settling, enum step_part part)
{
	const char *folder = step_path(settling->store, settling->step, part, &settling->arena);
	struct strs names = folder_names(folder, &settling->arena);
	struct fs_state state;
	int64_t last = 0;

	FOR_EACH (record, settling->records)
		last = record->blob > last ? record->blob : last;
	FOR_EACH (name, names) {
		const char *path = arena_format(&settling->arena, "%s/%s", folder, *name);

		if (strtoll(*name, NULL, 10) > last && fs_look(&settling->cursor, path, &settling->arena, &state) &&
		    state.links > 1)
			file_remove(path, IGNORED);
	}
}

void settle(struct store *store)
{
	OWNED(settling) struct settling settling = {store, store->head.busy_step, .log = NO_HANDLE};
	const char *path = step_path(store, settling.step, PART_LOG, &settling.arena);

	if (!file_read(path, LOG_MAX_BYTES, &settling.text, IGNORED) ||
	    !file_open(path, FILE_UPDATE, &settling.log, IGNORED))
		return;
	find_last_change(&settling);
	if (settling.records.n && settling.start >= store->head.busy_offset)
		judge_last_change(&settling);
	unlink_unrecorded(&settling, PART_KEPT);
	unlink_unrecorded(&settling, PART_SPARE);
}
