#include "journal/store/left.h"

#include "common/os/encoding.h"
#include "journal/git/git_index.h"
#include "journal/store/carried.h"
#include "journal/store/masked.h"
#include "journal/store/pool.h"
#include "journal/store/saved.h"
#include "journal/store/state.h"

/* Checksums catch a later edit that keeps size and time. Past these, a step goes without. */
#define CHECKED_MAX_FILES 1000
#define CHECKED_MAX_BYTES (16 * MIB)
#define TEXTS_MAX_BYTES (256 * MIB)

#define CONTEXT_LINES 3

struct noting {
	struct writer *writer;
	struct tree *tree;
	struct arena scratch; /* lasts for one entry */
	struct cursor live, saved;
	struct buf text;
	int64_t began; /* when the lookout ceased to watch */
	int64_t checked_files, checked_bytes, text_bytes;
};

static void noting_release(struct noting *noting)
{
	arena_release(&noting->scratch);
	cursor_release(&noting->live);
	cursor_release(&noting->saved);
	buf_release(&noting->text);
}

static bool is_intact(struct noting *noting, const struct object *object, const struct record *after)
{
	const struct shelves shelves = {noting->writer->store, &noting->saved, &noting->scratch, .trusted = true};
	const struct record *copy = object->partials ? NULL : object->copy;
	struct contents now;
	struct saved before;

	if (!object->written || !object->first || object->first->state.size != after->state.size)
		return false;
	if (copy && copy->flags & RECORD_SETTLED && copy->state.id == after->state.id &&
	    copy->state.changed == after->state.changed)
		return true;
	if (!contents_of_file(&noting->live, after->path, &noting->scratch, &now))
		return false;
	now.in_place = now.size;
	return saved_first(&shelves, object, &now, &before) == SAVED_WHOLE && contents_equal(&before.contents, &now);
}

static bool read_part(struct noting *noting, os_handle file, int64_t end)
{
	size_t n = (size_t)end - noting->text.n;
	bool whole = fs_read_at(file, (int64_t)noting->text.n, buf_reserve(&noting->text, n), n) == (int64_t)n;

	buf_commit(&noting->text, n);
	return whole;
}

/* Stops early at a large file that is not text. */
static bool read_whole(struct noting *noting, struct spot spot, struct record *after)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	int64_t size = after->state.size;

	buf_truncate(&noting->text, 0);
	if (!fs_open(spot, FS_READ, &file, IGNORED) ||
	    !read_part(noting, file, size < LARGE_BYTES ? size : LARGE_BYTES))
		return false;
	if (encoding_of(buf_bytes(&noting->text)).charset == CHARSET_BINARY)
		after->flags |= RECORD_BINARY;
	return !(after->flags & RECORD_BINARY && size > DIGEST_MAX_BYTES) && read_part(noting, file, size);
}

/* Of a file whose first bytes were never saved, only the end is: from some whole lines before the change. */
static void skip_unchanged(struct record *after, struct bytes text, const struct record *partial)
{
	size_t start = (size_t)record_seam(partial) < text.n ? (size_t)record_seam(partial) : text.n;

	for (int lines = 0; start && (text.at[start - 1] != '\n' || ++lines <= CONTEXT_LINES);)
		start--;
	after->unsaved = (int64_t)start;
	for (const char *at = text.at; (at = memchr(at, '\n', start - (size_t)(at - text.at))); at++)
		after->lines++;
}

static bool has_new_text(const struct noting *noting, const struct node *node, const struct record *after)
{
	const struct node *replaced = tree_old_child(noting->tree, node->parent, node->name);

	return (!node->object->first || (replaced && replaced != node) ||
	        (node->object->written && !(after->flags & RECORD_INTACT))) &&
	       !strstr(after->path, "/.git/");
}

static void note_contents(struct noting *noting, const struct node *node, struct spot spot, struct record *after)
{
	const struct object *object = node->object;
	int64_t size = after->state.size;
	bool saves =
	        size <= PATCH_MAX_BYTES && noting->text_bytes <= TEXTS_MAX_BYTES && has_new_text(noting, node, after);
	bool checks = size <= DIGEST_MAX_BYTES && noting->checked_files++ < CHECKED_MAX_FILES &&
	              (noting->checked_bytes += size) <= CHECKED_MAX_BYTES;

	if (is_git_index(after->path)) {
		after->state.digest = contents_digest(spot, size);
		return;
	}
	if (!(saves || checks) || !read_whole(noting, spot, after))
		return;

	struct bytes text = buf_bytes(&noting->text);
	struct contents contents = contents_of_bytes(text, &noting->scratch);
	bool replaces = object->first || tree_old_child(noting->tree, node->parent, node->name);

	after->flags |= masked_in(text) ? 0 : RECORD_NO_MASK;
	saves &= !(after->flags & RECORD_BINARY);
	if (saves && object->partials && !object->copy)
		skip_unchanged(after, text, object->partials->record);
	after->checksum = contents_checksum(&contents, after->unsaved);
	if (!saves)
		return;
	noting->text_bytes += size;
	writer_save_left(noting->writer, after, spot,
	                 (struct bytes){text.at + after->unsaved, text.n - (size_t)after->unsaved},
	                 replaces && !after->unsaved && size >= LARGE_BYTES);
}

static bool may_be_own_writer(const struct noting *noting, const struct object *object)
{
	for (const struct mention *tally = object->tallies; tally; tally = tally->earlier)
		if (tally->record->flags & RECORD_OPEN)
			return true;
	return noting->writer->command_runs;
}

/* Where writers are unknown the file is on a server, and so are its times. */
static bool has_other_writer(const struct noting *noting, struct spot spot, const struct fs_state *state)
{
	enum fs_writers writers = fs_writers(spot);

	return writers == FS_WRITER ||
	       (writers == FS_NO_WRITER && state->modified > noting->began && state->changed > noting->began);
}

static void note_file(struct noting *noting, const struct node *node, struct spot spot, struct record *after)
{
	const struct object *object = node->object;

	if (is_intact(noting, object, after))
		after->flags |= RECORD_INTACT;
	if (!object->precious)
		return;
	if ((object->written || !object->first) && !may_be_own_writer(noting, object) &&
	    has_other_writer(noting, spot, &after->state))
		after->flags |= RECORD_HELD;
	note_contents(noting, node, spot, after);
}

/* A folder's size in the record is that of its listing. */
static void note_carried(struct noting *noting, struct spot spot, struct record *after)
{
	buf_truncate(&noting->text, 0);
	if (!carried_pack(spot, &noting->text))
		return;

	struct contents contents = contents_of_bytes(buf_bytes(&noting->text), &noting->scratch);

	after->state.size = contents.size;
	after->checksum = contents_checksum(&contents, 0);
	writer_save_left(noting->writer, after, spot, buf_bytes(&noting->text), false);
}

static void note_entry(struct noting *noting, const struct node *node, const char *path)
{
	struct arena *arena = &noting->tree->arena;
	struct record *after = arena_alloc(arena, sizeof(*after));
	struct spot spot;

	*after = (struct record){.kind = RECORD_AFTER, .path = path};
	if (!fs_reach(&noting->live, path, &spot, IGNORED) || !fs_stat(spot, arena, &after->state) ||
	    after->state.kind == FS_NONE)
		return;
	if (node->object->first && node->object->restyled)
		fs_read_xattrs(spot, arena, &after->state);
	if (after->state.kind == FS_FILE)
		note_file(noting, node, spot, after);
	else if (after->state.kind == FS_FOLDER && node->object->precious && node->old_parent && !node_is_home(node))
		note_carried(noting, spot, after);
	tree_add(noting->tree, after);
	writer_add(noting->writer, *after);
}

/* A program that saves by replacing leaves a whole file behind each time. */
static void pool_replaced(struct noting *noting)
{
	FOR_EACH (each, noting->tree->nodes) {
		const struct node *node = *each;
		const struct object *object = node->object;
		const struct record *saved = !object ? NULL : object->link ? object->link : object->copy;

		if (saved && saved->state.size >= LARGE_BYTES && node->old_parent &&
		    tree_child(noting->tree, node->old_parent, node->old_name))
			writer_pool_blob(noting->writer, saved);
	}
}

void left_note(struct writer *writer, struct tree *tree)
{
	OWNED(noting) struct noting noting = {writer, tree, .began = (clock_unix_ms() + 1) * 1000000};

	pool_replaced(&noting);
	FOR_EACH (node, tree->nodes) {
		const char *path = (*node)->object ? node_path(tree, *node, &tree->arena) : NULL;

		if (path)
			note_entry(&noting, *node, path);
		msgpack_zone_clear(arena_zone(&noting.scratch));
	}
}
