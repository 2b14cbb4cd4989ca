/* A record's body is a msgpack array: the numbers below, then path, to, link target and xattrs,
 * then the extras, up to the last that is not 0. */
#include "journal/store/record.h"

#include "common/os/paths.h"
#include "proto/pack.h"

#define TEXTS 4
#define ARRAY_16 0xdc /* how msgpack starts an array of 16 items or more */

#define AT(member) offsetof(struct record, member)
static const size_t numbers[] = {
        AT(seq),         AT(kind),           AT(flags),         AT(blob),         AT(was),         AT(state.kind),
        AT(state.id),    AT(state.mode),     AT(state.owner),   AT(state.group),  AT(state.links), AT(state.size),
        AT(state.space), AT(state.modified), AT(state.changed), AT(state.digest),
};

static const size_t extras[] = {AT(checksum), AT(offset), AT(unsaved), AT(lines), AT(reopens), AT(strays)};

bool frame_is_record(struct bytes body)
{
	return body.n && (unsigned char)body.at[0] == ARRAY_16;
}

static int64_t number_at(const struct record *record, size_t offset)
{
	return *(const int64_t *)((const char *)record + offset);
}

void record_pack(const struct record *record, struct buf *out)
{
	const struct bytes texts[TEXTS] = {bytes_of(record->path), bytes_of(record->to), bytes_of(record->state.target),
	                                   record->state.xattrs};
	msgpack_packer packer = packer_into(out);
	size_t begun = frame_begin(out), used = countof(extras);

	while (used && !number_at(record, extras[used - 1]))
		used--;
	msgpack_pack_array(&packer, countof(numbers) + TEXTS + used);
	for (size_t i = 0; i < countof(numbers); i++)
		msgpack_pack_int64(&packer, number_at(record, numbers[i]));
	for (size_t i = 0; i < TEXTS; i++)
		if (texts[i].at)
			msgpack_pack_bin_with_body(&packer, texts[i].at, texts[i].n);
		else
			msgpack_pack_nil(&packer);
	for (size_t i = 0; i < used; i++)
		msgpack_pack_int64(&packer, number_at(record, extras[i]));
	frame_end(out, begun);
}

static struct bytes text_of(const msgpack_object *object, struct arena *arena)
{
	if (object->type != MSGPACK_OBJECT_BIN)
		return (struct bytes){0};

	size_t n = object->via.bin.size;

	return (struct bytes){n ? arena_copy(arena, object->via.bin.ptr, n) : "", n};
}

/* Absolute, with no empty, "." or ".." component. */
static bool is_resolved(const char *path)
{
	if (!path || !path_is_absolute(path))
		return false;
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		size_t n = strcspn(slash + 1, "/");

		if (n <= 2 && strspn(slash + 1, ".") == n)
			return false;
	}
	return true;
}

static bool is_valid(const struct record *record)
{
	const struct fs_state *state = &record->state;
	bool has_two_ends = record->kind >= RECORD_MOVE && record->kind <= RECORD_LINK;

	return record->kind >= 0 && record->kind < RECORD_KINDS && state->kind >= 0 && state->kind < FS_KINDS &&
	       state->size >= 0 && state->space >= 0 && (state->kind != FS_LINK || state->target) &&
	       record->unsaved >= 0 && record->unsaved <= state->size && record->offset >= 0 &&
	       record->offset <= INT64_MAX - state->size && record->lines >= 0 && record->lines <= record->unsaved &&
	       is_resolved(record->path) && (!has_two_ends || is_resolved(record->to));
}

static bool read_numbers(const msgpack_object *item, const size_t *offsets, size_t n, struct record *record)
{
	for (size_t i = 0; i < n; i++, item++) {
		if (item->type != MSGPACK_OBJECT_POSITIVE_INTEGER && item->type != MSGPACK_OBJECT_NEGATIVE_INTEGER)
			return false;
		*(int64_t *)((char *)record + offsets[i]) = item->via.i64;
	}
	return true;
}

static bool record_parse(struct bytes body, struct arena *scratch, struct arena *arena, struct record *record)
{
	struct message message;

	if (!message_parse("record", body, scratch, &message, IGNORED))
		return false;

	const msgpack_object *array = message.data;

	if (array->type != MSGPACK_OBJECT_ARRAY || array->via.array.size < countof(numbers) + TEXTS)
		return false;

	const msgpack_object *item = array->via.array.ptr + countof(numbers);
	size_t more = array->via.array.size - countof(numbers) - TEXTS;

	if (!read_numbers(array->via.array.ptr, numbers, countof(numbers), record) ||
	    !read_numbers(item + TEXTS, extras, more < countof(extras) ? more : countof(extras), record))
		return false;
	record->path = text_of(item++, arena).at;
	record->to = text_of(item++, arena).at;
	record->state.target = text_of(item++, arena).at;
	record->state.xattrs = text_of(item, arena);
	return is_valid(record);
}

struct frames records_parse(struct bytes log, int64_t step, struct arena *arena, struct records *records)
{
	OWNED(arena) struct arena scratch = {0};
	struct frames frames = {log};

	for (struct bytes body; frames_next(&frames, &body); msgpack_zone_clear(arena_zone(&scratch))) {
		struct record record = {.step = step, .gaps = frames.gaps};

		if (record_parse(body, &scratch, arena, &record))
			*LIST_PUSH(arena, *records) = record;
	}
	frames.rest = (struct bytes){0};
	return frames;
}
