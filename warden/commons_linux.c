/* What the wardens of one session know of each other. */
#include "common/digest.h"
#include "common/os/descriptor.h"
#include "warden/trap.h"

/* A key is an empty file in the commons. */
static char *key_path(const char *commons, const char *key)
{
	return xformat("%s/%s", commons, digest_of(bytes_of(key)).hex);
}

bool trap_remember(struct trap *trap, const char *key)
{
	OWNED(mem) char *path = trap->confinement->commons ? key_path(trap->confinement->commons, key) : NULL;

	return path && (mknod(path, S_IFREG | 0600, 0) == 0 || errno == EEXIST);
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
