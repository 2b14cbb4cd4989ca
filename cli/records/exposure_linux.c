#include "cli/records/exposure.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

bool exposure_check(const char *path, struct err *err)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return errno == ENOENT || err_system(err, "cannot examine %s", path);
	if (st.st_uid != geteuid())
		return err_set(err, ERR_DENIED, "%s belongs to another user", path);
	return !(st.st_mode & (S_IRWXG | S_IRWXO)) ||
	       err_set(err, ERR_DENIED, "%s has mode %03o, which lets others in", path, st.st_mode & 0777);
}
