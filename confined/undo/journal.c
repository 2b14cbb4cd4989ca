#include "confined/undo/journal.h"

#include "common/os/file.h"
#include "confined/undo/timeline.h"
#include "journal/scan/scan.h"
#include "journal/store/mend.h"
#include "rules/lists.h"

bool journal_open(struct journal *journal, const char *folder, struct journal_limits limits, struct err *err)
{
	journal->store = store_open(folder, journal->name, limits, err);
	if (!journal->store || !store_lock(journal->store, err))
		return false;
	if (!journal->confined)
		scan_catch_up(journal->store, journal->cuts_scans ? CATCH_UP_ALL : CATCH_UP_DEAD);
	if (!catalog_load(journal->store, &journal->arena, &journal->catalog, err))
		return false;
	mend_catalog(journal->store, &journal->catalog, &journal->arena);
	return true;
}

void journal_release(struct journal *journal)
{
	if (journal->timeline)
		timeline_release(journal->timeline);
	else
		store_release(&journal->store);
	table_release(&journal->bearings);
	arena_release(&journal->arena);
}

struct strs journals_list(const char *journals, struct arena *arena)
{
	struct strs names = {0}, folders = {0};

	folder_list(journals, arena, &names, IGNORED);
	FOR_EACH (name, names)
		if (store_exists(path_join(journals, *name, arena)))
			strs_add(arena, &folders, path_join(journals, *name, arena));
	return folders;
}
