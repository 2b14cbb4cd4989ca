#include "common/os/user_files.h"

#include <dirent.h>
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

static enum file_kind kind_of(const char *folder, const struct dirent *entry)
{
	OWNED(mem) char *path = NULL;

	switch (entry->d_type) {
	case DT_REG:
		return FILE_REGULAR;
	case DT_DIR:
		return FILE_FOLDER;
	case DT_LNK:
		return FILE_LINK;
	case DT_UNKNOWN:
		path = xformat("%s/%s", folder, entry->d_name);
		return file_info(path).kind;
	default:
		return FILE_OTHER;
	}
}

bool fs_list_kinds(const char *path, struct arena *arena, struct fs_entries *entries, struct err *err)
{
	DIR *folder = opendir(path);

	if (!folder)
		return err_system(err, "cannot list %s", path);
	for (struct dirent *entry; (entry = readdir(folder));)
		if (!str_eq(entry->d_name, ".") && !str_eq(entry->d_name, ".."))
			*LIST_PUSH(arena, *entries) =
			        (struct fs_entry){arena_text(arena, entry->d_name), kind_of(path, entry)};
	closedir(folder);
	return true;
}
