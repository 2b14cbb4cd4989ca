#include "common/os/writers.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/file.h"
#include "common/os/tree.h"

/* A descriptor's link has the mode in which it is open. Following it could hang on a dead mount. */
bool process_writes(int64_t process, const char *path)
{
	OWNED(arena) struct arena arena = {0};
	struct strs descriptors = folder_names(arena_format(&arena, "/proc/%d/fd", (int)process), &arena);
	struct stat info;
	char target[PATH_MAX];

	FOR_EACH (descriptor, descriptors) {
		const char *link = arena_format(&arena, "/proc/%d/fd/%s", (int)process, *descriptor);
		ssize_t n = readlink(link, target, sizeof(target));

		if (n == (ssize_t)strlen(path) && memcmp(target, path, (size_t)n) == 0 && lstat(link, &info) == 0 &&
		    info.st_mode & S_IWUSR)
			return true;
	}
	return false;
}

const char *process_writing(const char *path, int64_t but_below, struct arena *arena)
{
	struct pids all = process_all(arena);
	struct process_info info;

	FOR_EACH (process, all)
		if (process_writes(*process, path) && !(but_below && tree_branch((pid_t)but_below, *process)) &&
		    process_info(*process, &info))
			return arena_format(arena, "%s (pid %d)", info.name, *process);
	return NULL;
}
