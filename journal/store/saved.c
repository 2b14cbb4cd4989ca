#include "journal/store/saved.h"

#include "common/os/file.h"
#include "journal/store/pool.h"

/* What the record saved, and the checksum that this should have. */
static enum soundness load(const struct shelves *shelves, const struct record *record, struct contents *blob,
                           int64_t *checksum)
{
	int64_t size = record->state.size - record->unsaved;

	*blob = (struct contents){0};
	*checksum = record->checksum;
	if (!record->blob)
		return record->unsaved && !size ? SAVED_WHOLE : SAVED_MISSING;
	if (contents_of_file(shelves->cursor, blob_path(shelves->store, record, shelves->arena), shelves->arena, blob))
		return blob->size >= record->offset + size ? SAVED_WHOLE : SAVED_DAMAGED;

	const char *shelf = shelf_path(shelves->store, record, shelves->arena);

	if (pool_load(shelves->cursor, shelf, shelves->arena, blob, checksum) && blob->size == size)
		return SAVED_WHOLE;
	return file_info(shelf).kind == FILE_MISSING ? SAVED_MISSING : SAVED_DAMAGED;
}

static bool matches(const struct shelves *shelves, const struct contents *contents, int64_t from, int64_t checksum)
{
	return !checksum || shelves->trusted || contents_checksum(contents, from) == checksum;
}

/* Puts what the record saved after the bytes that it did not. */
static enum soundness join(const struct shelves *shelves, const struct record *record, struct contents *contents)
{
	struct contents blob;
	int64_t checksum, from = record->kind == RECORD_AFTER ? record->unsaved : record_seam(record);
	enum soundness soundness = load(shelves, record, &blob, &checksum);

	if (soundness != SAVED_WHOLE)
		return soundness;
	*contents = contents_join(contents, record->unsaved, &blob, record->offset, record->state.size, shelves->arena);
	if (matches(shelves, contents, from, checksum))
		return SAVED_WHOLE;
	return from < record->unsaved ? SAVED_ASTRAY : SAVED_DAMAGED;
}

/* A file that is kept itself has all that a program went on to write to it. */
enum soundness saved_version(const struct shelves *shelves, const struct record *record, struct saved *saved)
{
	int64_t checksum;

	*saved = (struct saved){.record = record};
	if (!record)
		return SAVED_MISSING;
	if (record->kind == RECORD_AFTER)
		return join(shelves, record, &saved->contents);

	enum soundness soundness = load(shelves, record, &saved->contents, &checksum);

	return soundness != SAVED_WHOLE || matches(shelves, &saved->contents, 0, checksum) ? soundness : SAVED_DAMAGED;
}

enum soundness saved_first(const struct shelves *shelves, const struct object *object, const struct contents *last,
                           struct saved *saved)
{
	bool only_ends = object->partials && !object->copy;
	enum soundness soundness = SAVED_MISSING;

	if (object->lost)
		return SAVED_MISSING;
	if (!object->written || only_ends)
		soundness = saved_version(shelves, object->link, saved);
	if (soundness == SAVED_MISSING)
		soundness = saved_version(shelves, object->copy, saved);
	if (soundness == SAVED_MISSING && only_ends) {
		saved->contents = last ? *last : (struct contents){0};
		soundness = SAVED_WHOLE;
	}
	for (const struct mention *end = object->partials; end && soundness == SAVED_WHOLE; end = end->earlier) {
		saved->record = NULL;
		soundness = saved->contents.size < end->record->unsaved ? SAVED_ASTRAY
		                                                        : join(shelves, end->record, &saved->contents);
	}
	return soundness;
}

bool saved_last(const struct shelves *shelves, const struct object *object, struct saved *saved)
{
	struct {
		const struct record **at;
		size_t n;
	} lefts = {0};

	if (!object->lefts || object->lefts->record != object->after)
		return false;
	for (const struct mention *left = object->lefts; left; left = left->earlier)
		*LIST_PUSH(shelves->arena, lefts) = left->record;
	*saved = (struct saved){.from = INT64_MAX};
	while (lefts.n--) {
		const struct record *left = lefts.at[lefts.n];

		if (left->unsaved < saved->from || left->unsaved > saved->contents.size)
			*saved = (struct saved){.from = left->unsaved, .lines = left->lines};
		if (join(shelves, left, &saved->contents) != SAVED_WHOLE)
			return false;
	}
	return !saved->from ||
	       (object->partials && !object->copy && saved->from <= record_seam(object->partials->record));
}
