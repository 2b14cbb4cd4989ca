/* No warden refuses a change to a guarded file here, so the journal is read for them afterwards. */
#include "hands/sandbox/win32.h"

#include "journal/store/store.h"
#include "rules/gitconfig.h"
#include "rules/guard_git.h"

#define REPORTED_MAX 32

int64_t review_begin(const struct step_spec *step)
{
	OWNED(store) struct store *store = store_of_step(step, IGNORED);

	return store && store_lock(store, IGNORED) ? store->head.last_step : 0;
}

static bool is_harmful(struct guarded *guarded, const struct store *store, const struct record *record)
{
	const struct confinement *confinement = guarded->confinement;
	struct guarded_match match = guarded_match(guarded, record->path);
	OWNED(buf) struct buf text = {0};

	if (match.kind == GUARDED_NOT || path_within_any(record->path, confinement->unguarded) ||
	    (match.kind == GUARDED_HOOKS && is_sample_hook(record->path)))
		return false;
	if (!is_judged_by_contents(match.kind))
		return true;
	return record->state.kind != FS_FILE || !file_read(record->path, GIT_CONFIG_MAX_BYTES, &text, IGNORED) ||
	       !git_file_harmless(guarded, match.kind, buf_bytes(&text), record->path,
	                          blob_path(store, record, guarded->arena));
}

/* A file that was replaced is a removal, which holds the old contents, and then a creation. */
static void review_step(struct guarded *guarded, const struct store *store, int64_t step, struct arena *arena,
                        struct strs *found)
{
	OWNED(arena) struct arena scratch = {0};
	struct records records = {0};
	struct strs replaced = {0};

	step_records(store, step, &scratch, &records, IGNORED);
	FOR_EACH (record, records) {
		if (record->kind > RECORD_REMOVE || record->kind == RECORD_ATTRIBUTES ||
		    record->state.kind == FS_FOLDER || (record->flags & RECORD_BY_UNDO) ||
		    guarded_match(guarded, record->path).kind == GUARDED_NOT || strs_has(replaced, record->path))
			continue;

		enum file_kind now = file_info(record->path).kind;

		if (now == FILE_MISSING || now == FILE_FOLDER || found->n == REPORTED_MAX)
			continue;
		if (record->kind == RECORD_REMOVE && now == FILE_REGULAR && record->state.kind == FS_FILE)
			strs_add(&scratch, &replaced, record->path);
		if (is_harmful(guarded, store, record) && !strs_has(*found, record->path))
			strs_add(arena, found, arena_text(arena, record->path));
	}
}

/* Commands that overlap share their changes, so every step since the start is read. */
struct strs review_end(const struct launch *launch, int64_t *since, struct arena *arena)
{
	OWNED(arena) struct arena scratch = {0};
	OWNED(guarded) struct guarded guarded = {&launch->confinement, &scratch, git_file_load};
	struct strs found = {0};
	OWNED(store) struct store *store = store_of_step(&launch->step, IGNORED);

	if (!store || !store_lock(store, IGNORED))
		return found;
	while (*since < store->head.last_step)
		review_step(&guarded, store, ++*since, arena, &found);
	return found;
}
