/* What the wardens of one session know of each other. */
#include <sys/prctl.h>

#include "common/digest.h"
#include "common/os/descriptor.h"
#include "common/os/file.h"
#include "common/os/tree.h"
#include "warden/warden.h"

/* No command can rename a warden: that takes writing to /proc. */
void warden_take_name(const struct warden *warden)
{
	const char *commons = warden->launch.confinement.commons;
	char name[16] = "waldo-warden";

	if (commons && warden->launch.isolation == ISOLATION_CONFINED)
		snprintf(name, sizeof(name), "warden:%.8s", digest_of(bytes_of(commons)).hex);
	prctl(PR_SET_NAME, name);
}

bool trap_in_session(struct trap *trap, pid_t process)
{
	pid_t keeper = tree_branch(trap->warden->kit->launcher, process);
	struct process_info mine, theirs;

	if (keeper == 0 || process_status(process, "Tgid", 10) == keeper)
		return false;
	return keeper == getpid() || (trap->confinement->commons && process_info(getpid(), &mine) &&
	                              process_info(keeper, &theirs) && str_eq(mine.name, theirs.name));
}

/* A key is an empty file in the commons. */
static char *key_path(const char *commons, const char *key)
{
	return xformat("%s/%s", commons, digest_of(bytes_of(key)).hex);
}

bool trap_remember(struct trap *trap, const char *key)
{
	struct err err;

	if (!trap->confinement->commons)
		return false;
	OWNED(mem) char *path = key_path(trap->confinement->commons, key);

	if (mknod(path, S_IFREG | 0600, 0) == 0 || errno == EEXIST)
		return true;
	return folder_make(trap->confinement->commons, &err) &&
	       (mknod(path, S_IFREG | 0600, 0) == 0 || errno == EEXIST);
}

bool commons_recall(const char *commons, const char *key)
{
	OWNED(mem) char *path = commons ? key_path(commons, key) : NULL;

	return path && access(path, F_OK) == 0;
}

bool trap_recall(struct trap *trap, const char *key)
{
	return commons_recall(trap->confinement->commons, key);
}
