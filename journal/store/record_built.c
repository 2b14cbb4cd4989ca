/* Reads a step's records backwards, from each folder that turned out rebuildable to where the step made it. */
#include "journal/store/record.h"

#include "journal/fs/table.h"

static bool is_in(const struct table *folders, const char *path)
{
	OWNED(mem) char *above = xstrdup(path);

	for (char *slash; !table_get(folders, 0, above); *slash = '\0')
		if (!(slash = strrchr(above, '/')))
			return false;
	return true;
}

/* What has saved contents was there before the step, or is somebody else's. */
static void mark(struct table *folders, struct record *record)
{
	bool moves = record->kind == RECORD_MOVE || record->kind == RECORD_EXCHANGE;

	if (record->kind == RECORD_MOVE && table_get(folders, 0, record->to)) {
		table_set(folders, 0, record->to, NULL);
		table_set(folders, 0, record->path, record);
		record->flags |= RECORD_SPARE;
	} else if (is_in(folders, record->path) && (!record->to || is_in(folders, record->to))) {
		record->flags |= record->blob || record->flags & RECORD_LOST ? 0 : RECORD_SPARE;
		if (record->kind == RECORD_CREATE)
			table_set(folders, 0, record->path, NULL);
	} else if (moves && !(record->flags & RECORD_SPARE) &&
	           (record->state.kind == FS_FOLDER || record->kind == RECORD_EXCHANGE)) {
		/* Before this, the paths may have meant other folders. */
		table_release(folders);
	}
}

void records_mark_built(struct records *records, size_t first)
{
	OWNED(table) struct table folders = {0};

	for (size_t i = records->n; i-- > first;) {
		struct record *record = &records->at[i];

		if (record->flags & RECORD_BUILT)
			table_set(&folders, 0, record->path, record);
		else if (folders.n)
			mark(&folders, record);
	}
}
