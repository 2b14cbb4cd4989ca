#include "journal/capture/recorder.h"

#include "journal/store/pool.h"

enum {
	KNOWN_MADE = 1,     /* by this step, so nothing of it needs saving */
	KNOWN_COPIED = 2,   /* its first contents are saved */
	KNOWN_WRITTEN = 4,  /* there is a RECORD_WRITE */
	KNOWN_RESTYLED = 8, /* there is a RECORD_ATTRIBUTES */
	KNOWN_SEEN = 16,
	KNOWN_APPENDED = 32, /* its length is saved */
	KNOWN_BITS = 64,     /* the rest is the writer's count of interruptions at the time */
};

void recorder_release(struct recorder *recorder)
{
	writer_release(&recorder->writer);
	table_release(&recorder->known);
	buf_release(&recorder->folder);
}

static int64_t known(const struct recorder *recorder, const struct fs_state *state)
{
	return table_number(&recorder->known, state->id) % KNOWN_BITS;
}

static void set_known(struct recorder *recorder, int64_t id, int64_t bits)
{
	if (bits || table_number(&recorder->known, id))
		table_set_number(&recorder->known, id, recorder->writer.interruptions * KNOWN_BITS + bits);
}

/* Once another step has made a change, the entry may have a new name or a new state, and the log
 * must mention it again. What was saved of it stays saved. */
static bool is_mentioned(const struct recorder *recorder, const struct fs_state *state, int64_t bit)
{
	const struct writer *writer = &recorder->writer;

	return known(recorder, state) & (KNOWN_MADE | bit) && writer->store->head.last_seq == writer->info.last_seq &&
	       table_number(&recorder->known, state->id) / KNOWN_BITS == writer->interruptions;
}

static bool exists(struct recorder *recorder, struct spot at, struct fs_state *state)
{
	return fs_stat(at, &recorder->writer.change, state) && state->kind != FS_NONE;
}

static struct record *add(struct recorder *recorder, enum record_kind kind, const char *path, struct fs_state state)
{
	return writer_add(&recorder->writer,
	                  (struct record){.kind = kind, .flags = recorder->flags, .path = path, .state = state});
}

void record_folder(struct recorder *recorder, const char *path, struct fs_state state)
{
	if (!(known(recorder, &state) & (KNOWN_MADE | KNOWN_SEEN)))
		add(recorder, RECORD_SEEN, arena_text(&recorder->writer.change, path), state);
}

/* A folder's time changes with its entries. */
static void note_folder(struct recorder *recorder, struct spot at)
{
	size_t n = (size_t)(strrchr(at.path, '/') - at.path);
	struct fs_state state;

	if (n == 0 || (recorder->folder.n == n && memcmp(recorder->folder.at, at.path, n) == 0))
		return;
	buf_truncate(&recorder->folder, 0);
	buf_add(&recorder->folder, at.path, n);
	if (exists(recorder, (struct spot){at.dir, "", at.path}, &state))
		record_folder(recorder, recorder->folder.at, state);
}

void record_create(struct recorder *recorder, struct spot at, enum fs_kind kind, int64_t was)
{
	note_folder(recorder, at);
	add(recorder, RECORD_CREATE, at.path, (struct fs_state){.kind = kind, .target = kind == FS_LINK ? "" : NULL})
	        ->was = was;
}

void record_link(struct recorder *recorder, struct spot at, struct spot to, int64_t was)
{
	struct fs_state state;

	if (!exists(recorder, at, &state))
		return;
	note_folder(recorder, to);

	struct record *record = add(recorder, RECORD_LINK, at.path, state);

	record->to = to.path;
	record->was = was;
}

void record_attributes(struct recorder *recorder, struct spot at)
{
	struct fs_state state;

	if (!exists(recorder, at, &state) || is_mentioned(recorder, &state, KNOWN_RESTYLED))
		return;
	fs_read_xattrs(at, &recorder->writer.change, &state);
	add(recorder, RECORD_ATTRIBUTES, at.path, state);
}

bool record_write(struct recorder *recorder, struct spot at, int64_t untouched, struct err *err)
{
	struct fs_state state;

	if (!exists(recorder, at, &state) || state.kind != FS_FILE ||
	    is_mentioned(recorder, &state, KNOWN_WRITTEN | (untouched == ALL_UNTOUCHED ? KNOWN_APPENDED : 0)))
		return true;
	fs_read_xattrs(at, &recorder->writer.change, &state);

	struct record *record = add(recorder, RECORD_WRITE, at.path, state);

	if (known(recorder, &state) & (KNOWN_MADE | KNOWN_COPIED))
		return true;
	untouched = untouched < state.size ? untouched : state.size;
	record->unsaved = untouched >= LARGE_BYTES ? untouched : 0;
	return writer_save(&recorder->writer, record, at, SAVE_COPY, err);
}

void recorder_forget(struct recorder *recorder, int64_t id)
{
	set_known(recorder, id, 0);
}

/* The journal keeps the file itself only if no other name lives on: a write through that name would
 * change what was saved, and the count of its links would stay one too high. A large one may go to the pool later. */
static bool note_removal(struct recorder *recorder, struct spot at, struct fs_state state, bool lives_on,
                         struct err *err)
{
	struct record *record = add(recorder, RECORD_REMOVE, at.path, state);
	bool itself = !lives_on && (state.links == 1 || recorder->flags & RECORD_SPARE);
	int64_t saved = known(recorder, &state) & (itself ? KNOWN_MADE : KNOWN_MADE | KNOWN_COPIED);

	if (state.kind == FS_FILE && !saved &&
	    !writer_save(&recorder->writer, record, at, itself ? SAVE_ITSELF : SAVE_COPY, err))
		return false;
	if ((!(record->flags & RECORD_LINKED) || state.size >= LARGE_BYTES) && !(saved & KNOWN_MADE) &&
	    state.kind != FS_LINK)
		fs_read_xattrs(at, &recorder->writer.change, &record->state);
	return true;
}

bool record_remove(struct recorder *recorder, struct spot at, struct err *err)
{
	struct fs_state state;

	if (!exists(recorder, at, &state))
		return true;
	note_folder(recorder, at);
	return note_removal(recorder, at, state, false, err);
}

/* rename(2) does nothing to two names of one file. */
bool record_move(struct recorder *recorder, struct spot at, struct spot to, struct err *err)
{
	struct fs_state state, replaced;
	bool replaces = exists(recorder, to, &replaced);

	if (!exists(recorder, at, &state) || state.id == replaced.id)
		return true;
	note_folder(recorder, at);
	note_folder(recorder, to);
	if (replaces && !note_removal(recorder, to, replaced, false, err))
		return false;
	add(recorder, RECORD_MOVE, at.path, state)->to = to.path;
	return true;
}

void record_exchange(struct recorder *recorder, struct spot at, struct spot to)
{
	struct fs_state state, other;

	if (!exists(recorder, at, &state) || !exists(recorder, to, &other) || state.id == other.id)
		return;
	note_folder(recorder, at);
	note_folder(recorder, to);
	add(recorder, RECORD_SEEN, to.path, other);
	add(recorder, RECORD_EXCHANGE, at.path, state)->to = to.path;
}

/* `at.path` is the recorded end of the move, wherever the tree is now. */
static bool note_tree(struct recorder *recorder, struct spot at, bool arrives, int depth, struct err *err)
{
	OWNED(handle) os_handle folder = NO_HANDLE;
	struct arena *arena = &recorder->writer.change;
	struct strs names = {0};
	struct fs_state state;

	if (!exists(recorder, at, &state))
		return true;
	if (arrives)
		add(recorder, RECORD_CREATE, at.path, state);

	bool listed = state.kind != FS_FOLDER ||
	              ((depth < FS_MAX_DEPTH || err_set(err, ERR_LIMIT, "%s is nested too deep", at.path)) &&
	               fs_open_folder(at, &folder, err) && fs_list(folder, arena, &names, err));

	if (!listed && !arrives && !recorder->writer.accepts_loss)
		return false;
	FOR_EACH (name, names)
		if (!note_tree(recorder, (struct spot){folder, *name, arena_format(arena, "%s/%s", at.path, *name)},
		               arrives, depth + 1, err))
			return false;
	if (!listed && !arrives)
		recorder->writer.info.lossy |= !(recorder->flags & RECORD_SPARE);
	return arrives || note_removal(recorder, at, state, true, err);
}

bool record_departure(struct recorder *recorder, struct spot at, struct err *err)
{
	note_folder(recorder, at);
	return note_tree(recorder, at, false, 0, err);
}

bool record_arrival(struct recorder *recorder, struct spot at, struct spot to, struct err *err)
{
	note_folder(recorder, to);
	return note_tree(recorder, (struct spot){at.dir, at.name, to.path}, true, 0, err);
}

static int64_t learn(int64_t bits, const struct record *record)
{
	int64_t copied = record->blob && !(record->flags & RECORD_LINKED) ? KNOWN_COPIED : 0;

	switch (record->kind) {
	case RECORD_CREATE:
		return record->state.kind == FS_FOLDER || record->state.links == 1 ? KNOWN_MADE : bits;
	case RECORD_WRITE:
		return bits | (record->unsaved && !(record->flags & RECORD_LOST) ? KNOWN_APPENDED
		                                                                 : KNOWN_WRITTEN | KNOWN_COPIED);
	case RECORD_ATTRIBUTES:
		return bits | KNOWN_RESTYLED;
	case RECORD_SEEN:
		return bits | KNOWN_SEEN;
	case RECORD_REMOVE:
		/* The next change comes through another name, which the log must then mention. */
		return record->state.kind == FS_FOLDER || record->state.links == 1
		               ? 0
		               : (bits & (KNOWN_MADE | KNOWN_COPIED)) | copied;
	default:
		return bits;
	}
}

int64_t recorder_confirm(struct recorder *recorder, bool happened, const struct spot *made)
{
	struct fs_state state = {0};
	bool folder_left = !happened;

	FOR_EACH (record, recorder->writer.pending) {
		if (happened && record->state.id)
			set_known(recorder, record->state.id, learn(known(recorder, &record->state), record));
		folder_left |= record->state.kind == FS_FOLDER && record->kind >= RECORD_REMOVE &&
		               record->kind <= RECORD_EXCHANGE;
		folder_left |= record->kind == RECORD_EXCHANGE;
	}
	if (folder_left)
		buf_truncate(&recorder->folder, 0);
	if (happened && made && exists(recorder, *made, &state))
		set_known(recorder, state.id, KNOWN_MADE);
	writer_confirm(&recorder->writer, happened);
	return state.id;
}

bool recorder_made(struct recorder *recorder, struct spot at)
{
	struct fs_state state;

	return exists(recorder, at, &state) && known(recorder, &state) & KNOWN_MADE;
}
