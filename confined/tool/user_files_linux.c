#include "confined/tool/user_files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

void fs_init(void)
{
	signal(SIGXFSZ, SIG_IGN);
}

const char *fs_home(void)
{
	return getenv("HOME");
}

bool fs_open_to_change(const char *path, bool create, os_handle *file, struct err *err)
{
	*file = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | (create ? O_CREAT | O_EXCL : 0), 0666);
	if (*file != NO_HANDLE)
		return true;

	struct stat status;
	bool denied = errno == EACCES;

	err_system(err, "cannot write %s", path);
	if (denied && stat(path, &status) == 0 && !(status.st_mode & 0222))
		err_set(err, err->code, "%s; its mode makes it read-only", err->text);
	return false;
}

bool fs_make_folder(const char *path, struct err *err)
{
	return mkdir(path, 0777) == 0 || errno == EEXIST || err_system(err, "cannot make the folder %s", path);
}
