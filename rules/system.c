#include "rules/system.h"

#include "common/os/file.h"

struct strs system_links_in(const char *folder, struct arena *arena)
{
	struct folder_entries entries = {0};
	struct strs names = {0};

	folder_read(folder, arena, &entries, IGNORED);
	FOR_EACH (entry, entries)
		if (entry->kind == FILE_LINK)
			strs_add(arena, &names, entry->name);
	return names;
}
