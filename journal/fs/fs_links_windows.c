/* Junctions and symbolic links, as a text such as "junction C:\folder" or "file ..\name". */
#include "journal/fs/nt_windows.h"

#include <winioctl.h>

#define NT_PREFIX "\\??\\"
#define LINK_IS_RELATIVE 1

/* REPARSE_DATA_BUFFER. A symbolic link's flags come next, and then for both the names. */
struct reparse_head {
	ULONG tag;
	USHORT length, reserved;
	USHORT target_offset, target_length, shown_offset, shown_length;
};

static const struct link_kind {
	const char *word;
	ULONG tag;
	bool is_folder;
	size_t flag_bytes;
} kinds[] = {
        {"junction ", IO_REPARSE_TAG_MOUNT_POINT, true, 0},
        {"folder ", IO_REPARSE_TAG_SYMLINK, true, sizeof(ULONG)},
        {"file ", IO_REPARSE_TAG_SYMLINK, false, sizeof(ULONG)},
};

const char *link_read(os_handle link, struct arena *arena)
{
	OWNED(mem) struct reparse_head *head = xalloc(MAXIMUM_REPARSE_DATA_BUFFER_SIZE);
	FILE_BASIC_INFO info;
	DWORD n;

	if (!GetFileInformationByHandleEx(native(link), FileBasicInfo, &info, sizeof(info)) ||
	    !DeviceIoControl(native(link), FSCTL_GET_REPARSE_POINT, NULL, 0, head, MAXIMUM_REPARSE_DATA_BUFFER_SIZE, &n,
	                     NULL))
		return NULL;
	for (const struct link_kind *kind = kinds; kind < kinds + countof(kinds); kind++) {
		size_t start = sizeof(*head) + kind->flag_bytes + head->target_offset;

		if (kind->tag != head->tag || kind->is_folder != !!(info.FileAttributes & FILE_ATTRIBUTE_DIRECTORY) ||
		    start + head->target_length > n)
			continue;

		OWNED(mem)
		char *target = narrow((wchar_t *)((char *)head + start), head->target_length / sizeof(wchar_t));

		return arena_format(arena, "%s%s", kind->word, target);
	}
	return NULL;
}

static USHORT add_name(struct buf *packed, const char *name)
{
	OWNED(mem) wchar_t *units = wide(name);
	size_t bytes = wcslen(units) * sizeof(*units);

	buf_add(packed, units, bytes + sizeof(*units));
	return (USHORT)bytes;
}

static void pack(const struct link_kind *kind, const char *target, struct buf *packed)
{
	bool absolute = str_starts(target, NT_PREFIX);
	ULONG flags = absolute ? 0 : LINK_IS_RELATIVE;
	struct reparse_head head = {kind->tag};

	buf_add(packed, &head, sizeof(head));
	buf_add(packed, &flags, kind->flag_bytes);
	head.target_length = add_name(packed, target);
	head.shown_offset = (USHORT)(head.target_length + sizeof(wchar_t));
	head.shown_length = add_name(packed, absolute ? target + strlen(NT_PREFIX) : target);
	head.length = (USHORT)(packed->n - offsetof(struct reparse_head, target_offset));
	memcpy(packed->at, &head, sizeof(head));
}

bool link_make(struct spot spot, const char *target)
{
	const struct link_kind *kind = kinds;
	OWNED(buf) struct buf packed = {0};
	DWORD n;

	while (kind < kinds + countof(kinds) && !str_starts(target, kind->word))
		kind++;
	SetLastError(ERROR_INVALID_REPARSE_DATA);
	if (kind == kinds + countof(kinds))
		return false;

	/* An administrator holds the privilege, but switched off. Developer Mode needs none. */
	if (kind->tag == IO_REPARSE_TAG_SYMLINK)
		privilege_switch(L"SeCreateSymbolicLinkPrivilege", true);
	pack(kind, target + strlen(kind->word), &packed);

	OWNED(handle)
	os_handle link = nt_open(spot, GENERIC_WRITE | DELETE, FILE_CREATE, kind->is_folder ? FILE_DIRECTORY_FILE : 0);

	if (link == NO_HANDLE)
		return false;
	if (DeviceIoControl(native(link), FSCTL_SET_REPARSE_POINT, packed.at, (DWORD)packed.n, NULL, 0, &n, NULL))
		return true;

	DWORD error = GetLastError();

	SetFileInformationByHandle(native(link), FileDispositionInfo, &(FILE_DISPOSITION_INFO){TRUE},
	                           sizeof(FILE_DISPOSITION_INFO));
	SetLastError(error);
	return false;
}
