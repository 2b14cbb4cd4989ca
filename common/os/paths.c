/* The names that are the same on every system. */
#include "common/os/paths.h"

void paths_name_files(struct paths *paths, struct arena *arena)
{
	/* Not XDG_RUNTIME_DIR: cron has none, and must find the same pair as a terminal does. */
	paths->run = arena_format(arena, "%s/run", paths->state);
	paths->config = arena_format(arena, "%s/config.ini", paths->config_dir);
	paths->log = arena_format(arena, "%s/waldo.log", paths->state);
	paths->brain_store = arena_format(arena, "%s/brain", paths->state);
	paths->lock = arena_format(arena, "%s/lock", paths->run);
	paths->token = arena_format(arena, "%s/token", paths->run);
}
