#include "journal/store/mend.h"

#include "common/os/file.h"
#include "common/store/notices.h"
#include "journal/store/damage.h"
#include "rules/lists.h"

void mend_notice(const struct store *store, const char *name, const char *outcome)
{
	OWNED(arena) struct arena arena = {0};

	notices_leave(path_parent(store->folder, &arena), "the journal of %s was damaged in %s; %s", store->workspace,
	              store_path(store, name, &arena), outcome);
}

bool mend_workspace(struct store *store, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *path = store_path(store, "workspace", &arena);
	struct catalog catalog;

	store->workspace = store->folder;
	if (!catalog_load(store, &arena, &catalog, err))
		return false;
	FOR_EACH (step, catalog.steps) {
		FOR_EACH (root, step->roots) {
			if (!store_is_for(store, *root))
				continue;
			store->workspace = arena_text(&store->arena, *root);
			if (file_replace_unsynced(path, bytes_of(*root), err))
				mend_notice(store, "workspace", "it has been rebuilt, and nothing is lost");
			return true;
		}
	}
	return err_set(err, ERR_INVALID,
	               "%s is damaged; the next command that changes a file in that workspace mends it", path);
}

static void raise_to(int64_t *number, int64_t least)
{
	*number = *number > least ? *number : least;
}

static int64_t baseline_bytes(const struct store *store, struct arena *arena)
{
	struct strs roots = folder_names(store_path(store, "baseline", arena), arena);
	int64_t bytes = 0;

	FOR_EACH (root, roots) {
		OWNED(buf) struct buf manifest = {0};
		struct records entries = {0};

		file_read(store_path(store, arena_format(arena, "baseline/%s/manifest", *root), arena), LOG_MAX_BYTES,
		          &manifest, IGNORED);
		records_parse(buf_bytes(&manifest), 0, arena, &entries);
		FOR_EACH (entry, entries)
			bytes += entry->blob ? entry->state.space : 0;
	}
	return bytes;
}

bool mend_head(struct store *store, bool lost, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct store_head *head = &store->head;
	struct snapshot_info_list snapshots = {0};
	struct catalog catalog;

	if (!catalog_load(store, &arena, &catalog, err) || !snapshots_load(store, &arena, &snapshots, err))
		return false;
	FOR_EACH (snapshot, snapshots)
		raise_to(&head->snapshot_step, snapshot->step);
	raise_to(&head->last_step, head->snapshot_step);
	raise_to(&head->last_step, catalog.last_dropped);
	FOR_EACH (step, catalog.steps) {
		if (!step->ended)
			step_recount(store, step, &arena);
		raise_to(&head->last_step, step->step);
		raise_to(&head->last_seq, step->end_seq);
		head->bytes += lost ? step->bytes : 0;
	}
	if (!lost)
		return true;
	head->snapshots = (int64_t)snapshots.n;
	head->baseline_bytes = baseline_bytes(store, &arena);
	head->ballast = file_info(store_path(store, "ballast", &arena)).size;
	if (catalog.steps.n)
		mend_notice(store, "head", "it has been rebuilt, and nothing is lost");
	return true;
}

static void mend_snapshots(struct store *store, struct arena *arena)
{
	struct snapshot_info_list snapshots = {0};

	if (!snapshots_whole(store) && snapshots_load(store, arena, &snapshots, IGNORED) &&
	    snapshots_save(store, snapshots, IGNORED))
		mend_notice(store, "snapshots",
		            "the snapshots that `waldo history` no longer lists are lost, but their steps are not");
}

void mend_catalog(struct store *store, struct catalog *catalog, struct arena *arena)
{
	FOR_EACH (step, catalog->steps) {
		if (step->ended || step_is_running(store, step->step))
			continue;
		step_recount(store, step, arena);
		step->interrupted = true;

		/* If this cannot be written, the next reader works it out again. */
		catalog_end(store, step, IGNORED);
	}
	if (catalog->damaged) {
		catalog_compact(store, catalog, IGNORED);
		mend_notice(store, "catalog", "it has been rebuilt from the steps' logs");
	}
	mend_snapshots(store, arena);
}
