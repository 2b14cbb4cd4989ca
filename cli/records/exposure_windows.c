#include "common/os/win32.h"

#include "cli/records/exposure.h"

bool exposure_check(const char *path, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct access_list list;

	if (!access_of_path(path, &arena, &list, err))
		return err->code == ERR_NOT_FOUND;
	if (is_stranger(list.owner))
		return err_set(err, ERR_DENIED, "%s belongs to another user", path);

	const char *stranger = access_stranger(&list);

	return !stranger || err_set(err, ERR_DENIED, "%s lets %s in", path, stranger);
}
