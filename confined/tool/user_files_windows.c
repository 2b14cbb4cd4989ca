/* A new file inherits its folder's access list, so common/os/file.h makes it as any program would. */
#include "common/os/win32.h"

#include "common/os/paths.h"
#include "confined/tool/user_files.h"

void fs_init(void)
{
}

const char *fs_home(void)
{
	static struct arena arena;
	const char *profile = env_get(os_environment(), "USERPROFILE");

	return profile ? path_resolve(NULL, profile, &arena, IGNORED) : NULL;
}

bool fs_open_to_change(const char *path, bool create, os_handle *file, struct err *err)
{
	OWNED(mem) wchar_t *name = wide_path(path);

	*file = portable(CreateFileW(name, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL,
	                             create ? CREATE_NEW : OPEN_EXISTING, 0, NULL));
	return *file != NO_HANDLE || err_system(err, "cannot write %s", path);
}

bool fs_make_folder(const char *path, struct err *err)
{
	return folder_make(path, err);
}
