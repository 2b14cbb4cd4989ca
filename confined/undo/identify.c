/* Tells hands, which reads no journal, whose the journals are that its register of places lacks. */
#include "common/os/file.h"
#include "common/os/paths.h"
#include "confined/undo/worker.h"
#include "rules/lists.h"

#define LOGS_READ 50

static bool is_better_mark(const struct record *record, const struct record *best)
{
	if (!best->path)
		return true;
	if (record->state.kind != best->state.kind)
		return record->state.kind == FS_FOLDER;
	return strlen(record->path) < strlen(best->path);
}

/* Of what the latest steps left: the workspace itself, else a folder in it, else a file. */
static struct record find_mark(const struct store *store, const char *path, struct arena *arena, int64_t *last_used)
{
	struct record best = {0};
	struct strs names = {0};
	enum step_part part;
	int64_t step, last = 0;

	fs_list(store->steps, arena, &names, IGNORED);
	FOR_EACH (name, names)
		if (step_of_name(*name, &step, &part) && step > last)
			last = step;
	for (step = last; step > 0 && step > last - LOGS_READ && !str_eq(best.path, path); step--) {
		OWNED(arena) struct arena scratch = {0};
		struct records records = {0};
		bool only_itself = best.path != NULL;

		*last_used = *last_used ?: file_info(step_path(store, step, PART_LOG, &scratch)).modified_ms;
		step_records(store, step, &scratch, &records, IGNORED);
		FOR_EACH (record, records)
			if (record->kind == RECORD_AFTER && path_within(record->path, path) &&
			    (only_itself ? str_eq(record->path, path) : is_better_mark(record, &best)))
				best = (struct record){.path = arena_text(arena, record->path), .state = record->state};
	}
	return best;
}

/* A file may have been moved out alone, so it speaks only against a folder that is younger than the steps. */
static struct known_place identify(const struct store *store, struct arena *arena)
{
	const char *name = arena_text(arena, store->workspace), *path = place_first_path(name, arena);
	struct file_info folder = file_info(path);
	int64_t last_used = 0;
	struct record mark = find_mark(store, path, arena, &last_used);
	bool itself = str_eq(mark.path, path);

	if (!mark.path || (!itself && folder.kind == FILE_FOLDER && folder.born / 1000000 <= last_used))
		return (struct known_place){name, path};
	return (struct known_place){name, path, mark.state.id, .mark = mark.path + strlen(path) + !itself};
}

bool serve_identify(struct worker *worker, struct err *err)
{
	struct arena *arena = &worker->call->arena;
	struct identified found = {0};
	struct strs folders = {0};
	struct identify request;

	if (!WORKER_READ(worker, identify, &request, err))
		return false;
	FOR_EACH (name, request.journals)
		strs_add(arena, &folders, path_join(worker->atlas.journals, *name, arena));
	if (!worker_confine((struct strs){0}, folders, arena, err))
		return false;
	FOR_EACH (folder, folders) {
		OWNED(store) struct store *store = store_open(*folder, NULL, worker->limits, err);

		if (store && path_is_absolute(store->workspace))
			*LIST_PUSH(arena, found.places) = identify(store, arena);
	}
	call_reply(worker->call, MSG_OF(identified, &found));
	return true;
}
