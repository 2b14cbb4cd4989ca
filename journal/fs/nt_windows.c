#include "journal/fs/nt_windows.h"

#define LISTING_BYTES (64 * KIB)
#define NAME_MAX_UNITS 600 /* of a file and one of its streams */
#define SETTABLE_ATTRIBUTES \
	(FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_ARCHIVE | \
	 FILE_ATTRIBUTE_NOT_CONTENT_INDEXED | FILE_ATTRIBUTE_TEMPORARY)

/* Documented, but not in mingw-w64's winternl.h. */
NTSYSAPI NTSTATUS NTAPI NtQueryDirectoryFile(HANDLE, HANDLE, PIO_APC_ROUTINE, void *, IO_STATUS_BLOCK *, void *, ULONG,
                                             FILE_INFORMATION_CLASS, BOOLEAN, UNICODE_STRING *, BOOLEAN);

bool nt_succeeded(NTSTATUS status)
{
	if (!NT_SUCCESS(status))
		SetLastError(RtlNtStatusToDosError(status));
	return NT_SUCCESS(status);
}

static UNICODE_STRING counted(wchar_t *text)
{
	USHORT bytes = (USHORT)(wcslen(text) * sizeof(*text));

	return (UNICODE_STRING){bytes, bytes, text};
}

static bool is_one_name(const wchar_t *name)
{
	SetLastError(ERROR_INVALID_NAME);
	return wcslen(name) < NAME_MAX_UNITS && !wcspbrk(name, L"\\/");
}

os_handle nt_open_sharing(struct spot spot, ACCESS_MASK access, ULONG sharing, ULONG disposition, ULONG options)
{
	OWNED(mem) wchar_t *units = wide(spot.name);
	UNICODE_STRING name = counted(units);
	OBJECT_ATTRIBUTES object = {sizeof(object), .RootDirectory = native(spot.dir), .ObjectName = &name,
	                            .Attributes = OBJ_CASE_INSENSITIVE};
	IO_STATUS_BLOCK status;
	HANDLE file;

	if (!is_one_name(units) ||
	    !nt_succeeded(NtCreateFile(&file, access | SYNCHRONIZE | FILE_READ_ATTRIBUTES, &object, &status, NULL,
	                               FILE_ATTRIBUTE_NORMAL, sharing, disposition,
	                               options | FILE_SYNCHRONOUS_IO_NONALERT | FILE_OPEN_FOR_BACKUP_INTENT, NULL, 0)))
		return NO_HANDLE;
	return portable(file);
}

/* Wine will not open a read-only file to write its attributes, nor asks for that right when they are written. */
os_handle nt_open(struct spot spot, ACCESS_MASK access, ULONG disposition, ULONG options)
{
	os_handle file = nt_open_sharing(spot, access, SHARE_ALL, disposition, options | FILE_OPEN_REPARSE_POINT);

	if (file == NO_HANDLE && GetLastError() == ERROR_ACCESS_DENIED && disposition == FILE_OPEN &&
	    (access & FILE_WRITE_ATTRIBUTES))
		return nt_open(spot, access & ~(ACCESS_MASK)FILE_WRITE_ATTRIBUTES, disposition, options);
	return file;
}

static void add_names(const char *batch, struct arena *arena, struct strs *names)
{
	for (ULONG next = 1; next; batch += next) {
		const FILE_DIRECTORY_INFORMATION *entry = (const void *)batch;
		OWNED(mem) char *name = narrow(entry->FileName, entry->FileNameLength / sizeof(wchar_t));

		if (!str_eq(name, ".") && !str_eq(name, ".."))
			strs_add(arena, names, arena_text(arena, name));
		next = entry->NextEntryOffset;
	}
}

/* A handle keeps its place and the pattern of its first listing, so each listing has its own. */
bool nt_list(os_handle folder, const char *only, struct arena *arena, struct strs *names)
{
	OWNED(handle)
	os_handle own = nt_open((struct spot){folder, ""}, FILE_LIST_DIRECTORY, FILE_OPEN, FILE_DIRECTORY_FILE);
	OWNED(mem) wchar_t *units = wide(only ? only : "*");
	ULONG size = only ? 4 * KIB : LISTING_BYTES;
	OWNED(mem) char *batch = xgrow(NULL, size, 1);
	UNICODE_STRING pattern = counted(units);
	IO_STATUS_BLOCK status;

	if (own == NO_HANDLE)
		return false;
	while (nt_succeeded(NtQueryDirectoryFile(native(own), NULL, NULL, NULL, &status, batch, size,
	                                         FileDirectoryInformation, FALSE, &pattern, FALSE))) {
		add_names(batch, arena, names);
		if (only)
			return true;
	}
	return GetLastError() == ERROR_NO_MORE_FILES || GetLastError() == ERROR_FILE_NOT_FOUND;
}

/* In a folder that cannot be listed, the name is taken at its word. */
bool nt_is_true_name(struct spot spot)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};

	return !*spot.name || !nt_list(spot.dir, spot.name, &arena, &names) || strs_has(names, spot.name);
}

/* FILE_LINK_INFORMATION has the same layout. */
bool nt_give_name(os_handle file, struct spot to, FILE_INFORMATION_CLASS how)
{
	OWNED(mem) wchar_t *units = wide(to.name);
	ULONG bytes = (ULONG)(wcslen(units) * sizeof(*units));
	OWNED(mem) FILE_RENAME_INFORMATION *info = xalloc(sizeof(*info) + bytes);
	IO_STATUS_BLOCK status;

	info->RootDirectory = native(to.dir);
	info->FileNameLength = bytes;
	memcpy((char *)info + offsetof(FILE_RENAME_INFORMATION, FileName), units, bytes);
	return file != NO_HANDLE && is_one_name(units) &&
	       nt_succeeded(NtSetInformationFile(native(file), &status, info, sizeof(*info) + bytes, how));
}

/* No attributes at all would mean "as they are". */
bool nt_change_attributes(os_handle file, DWORD mask, DWORD wanted)
{
	FILE_BASIC_INFO now, next = {0};

	if (file == NO_HANDLE || !GetFileInformationByHandleEx(native(file), FileBasicInfo, &now, sizeof(now)))
		return false;
	if ((now.FileAttributes & mask) == wanted)
		return true;
	next.FileAttributes = ((now.FileAttributes & SETTABLE_ATTRIBUTES & ~mask) | wanted) ?: FILE_ATTRIBUTE_NORMAL;
	return SetFileInformationByHandle(native(file), FileBasicInfo, &next, sizeof(next));
}

bool nt_lift_read_only(os_handle file, DWORD *lifted)
{
	FILE_BASIC_INFO info;

	if (file == NO_HANDLE || !GetFileInformationByHandleEx(native(file), FileBasicInfo, &info, sizeof(info)))
		return false;
	*lifted = info.FileAttributes & FILE_ATTRIBUTE_READONLY;
	return nt_change_attributes(file, FILE_ATTRIBUTE_READONLY, 0);
}

void nt_restore_read_only(os_handle file, DWORD lifted)
{
	DWORD error = GetLastError();

	nt_change_attributes(file, FILE_ATTRIBUTE_READONLY, lifted);
	SetLastError(error);
}
