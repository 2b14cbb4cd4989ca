#include "hands/session/temporary.h"

#include <stdio.h>
#include <unistd.h>

#include "common/digest.h"
#include "common/os/os.h"
#include "common/os/paths.h"

#define LONGEST_FOLDER 60   /* Chromium adds 46 bytes */
#define LONGEST_FOR_TMUX 80 /* which resolves links */

static bool link_as(struct temporary_link *link, const char *scratch, const char *name)
{
	snprintf(link->path, sizeof(link->path), "/tmp/waldo-%.8s", name);
	return symlink(scratch, link->path) == 0;
}

/* A session has the same name each time that it is resumed. What has that name already is never used, since a command
 * that made it could change it; it is most likely left from a crash. */
static void make_link(struct temporary_link *link, const char *scratch)
{
	struct digest name = digest_of(bytes_of(scratch));

	if (link_as(link, scratch, name.hex))
		return;
	unlink(link->path);
	random_hex(name.hex, sizeof(name.hex));
	if (!link_as(link, scratch, name.hex))
		*link->path = '\0';
}

struct strs temporary_variables(struct temporary_link *link, const char *scratch, const char *folder,
                                struct arena *arena)
{
	struct strs variables = {0};

	if (!folder || !path_within(folder, scratch))
		return variables;
	if (strlen(folder) <= LONGEST_FOR_TMUX)
		strs_add(arena, &variables, arena_format(arena, "TMUX_TMPDIR=%s", folder));
	if (strlen(folder) <= LONGEST_FOLDER)
		return variables;
	if (!*link->path || access(link->path, F_OK) != 0)
		make_link(link, scratch);
	if (*link->path) {
		strs_add(arena, &variables, arena_format(arena, "TMPDIR=%s%s", link->path, folder + strlen(scratch)));
		strs_add(arena, &variables,
		         arena_format(arena, "XDG_RUNTIME_DIR=%s%s", link->path, folder + strlen(scratch)));
	}
	return variables;
}

void temporary_link_release(struct temporary_link *link)
{
	if (*link->path)
		unlink(link->path);
}
