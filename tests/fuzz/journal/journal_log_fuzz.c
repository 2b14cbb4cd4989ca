/* A step's log: its frames and records, and the folding of whatever they say. Checksums would stop
 * every mutation, so each line of the input is also framed as a record's body, and read as a short
 * spelling of one: kind, flags, state, then two paths. */
#include "journal/store/effects.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define SPELT_BYTES 9

static const char *spell_path(const char *letters, struct arena *arena)
{
	const char *path = "";

	for (int i = 0; i < 3 && (i == 0 || letters[i] != ' '); i++)
		path = arena_format(arena, "%s/%c", path, 'a' + (letters[i] & 3));
	return path;
}

static void add_spelt(const char *line, int64_t seq, struct arena *arena, struct buf *log)
{
	struct record record = {
	        .seq = seq,
	        .kind = line[0] & 15,
	        .flags = line[1] & 127,
	        .blob = line[1] & 1,
	        .was = line[0] >> 4 & 3,
	        .path = spell_path(line + 3, arena),
	        .to = spell_path(line + 6, arena),
	        .state = {.kind = line[2] & 3, .id = line[2] >> 2 & 3, .links = line[2] >> 4 & 3, .target = ""}};

	record_pack(&record, log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf log = {0};
	OWNED(tree) struct tree tree = {0};
	struct records records = {0};
	struct step_info counts;

	buf_add(&log, data, size);
	for (const char *line = (const char *)data, *end = line + size; line < end;) {
		const char *newline = memchr(line, '\n', (size_t)(end - line));
		size_t n = (size_t)((newline ? newline : end) - line), begun = frame_begin(&log);

		buf_add(&log, line, n);
		frame_end(&log, begun);
		if (n == SPELT_BYTES)
			add_spelt(line, (int64_t)log.n, &arena, &log);
		line += n + (newline != NULL);
	}
	records_parse(buf_bytes(&log), 1, &arena, &records);
	FOR_EACH (record, records)
		(record->flags & RECORD_FRESH ? tree_witness : tree_add)(&tree, record);

	struct effects effects = effects_of(&tree, &arena);

	effects_sort(effects);
	effects_count(effects, &counts);
	if ((effects.n > 0) != (counts.added + counts.changed + counts.removed > 0))
		die("the counts do not match the effects");
	return 0;
}
