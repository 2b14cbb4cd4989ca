/* The contents of files. */
#include "journal/fs/nt_windows.h"

#include "common/os/file.h"

#define BLOCK_BYTES (256 * KIB)
#define CHUNK_MAX (1 << 30)

/* The contents of a cloud or deduplicated file come from the filter that its reparse point names, so
 * that must be followed; and then it must still be the same file. */
static os_handle open_contents(struct spot spot, ACCESS_MASK access)
{
	OWNED(handle) os_handle seen = nt_open(spot, 0, FILE_OPEN, FILE_NON_DIRECTORY_FILE);
	BY_HANDLE_FILE_INFORMATION before, after;

	if (seen == NO_HANDLE || !GetFileInformationByHandle(native(seen), &before))
		return NO_HANDLE;

	os_handle file = handle_info(seen).kind == FILE_REGULAR
	                         ? nt_open_sharing(spot, access, SHARE_ALL, FILE_OPEN, FILE_NON_DIRECTORY_FILE)
	                         : (SetLastError(ERROR_CANT_ACCESS_FILE), NO_HANDLE);

	if (file != NO_HANDLE &&
	    !(GetFileInformationByHandle(native(file), &after) && before.nFileIndexLow == after.nFileIndexLow &&
	      before.nFileIndexHigh == after.nFileIndexHigh &&
	      before.dwVolumeSerialNumber == after.dwVolumeSerialNumber)) {
		handle_release(&file);
		SetLastError(ERROR_CANT_ACCESS_FILE);
	}
	return file;
}

static os_handle open_despite_read_only(struct spot spot)
{
	os_handle file = open_contents(spot, FILE_GENERIC_WRITE);

	if (file != NO_HANDLE || GetLastError() != ERROR_ACCESS_DENIED)
		return file;

	OWNED(handle) os_handle attributes = nt_open(spot, FILE_WRITE_ATTRIBUTES, FILE_OPEN, 0);
	DWORD lifted;

	if (!nt_lift_read_only(attributes, &lifted))
		return NO_HANDLE;
	file = open_contents(spot, FILE_GENERIC_WRITE);
	nt_restore_read_only(attributes, lifted);
	return file;
}

bool fs_open(struct spot spot, enum fs_access access, os_handle *file, struct err *err)
{
	*file = access == FS_CREATE ? nt_open(spot, FILE_GENERIC_WRITE, FILE_CREATE, FILE_NON_DIRECTORY_FILE)
	        : access == FS_READ ? open_contents(spot, FILE_GENERIC_READ)
	                            : open_despite_read_only(spot);
	return *file != NO_HANDLE || err_system(err, "cannot open %s", spot.path);
}

enum fs_writers fs_writers(struct spot spot)
{
	OWNED(handle)
	os_handle file = nt_open_sharing(spot, FILE_READ_DATA, FILE_SHARE_READ | FILE_SHARE_DELETE, FILE_OPEN,
	                                 FILE_NON_DIRECTORY_FILE | FILE_OPEN_REPARSE_POINT);

	if (file != NO_HANDLE)
		return FS_NO_WRITER;
	return GetLastError() == ERROR_SHARING_VIOLATION ? FS_WRITER : FS_WRITERS_UNKNOWN;
}

/* A write through a mapping need not change a file's times. */
bool fs_is_settled(UNUSED struct spot spot, UNUSED const struct fs_state *state)
{
	return false;
}

/* Holes are read and written as zeros. */
bool fs_next_data(UNUSED os_handle file, int64_t size, struct fs_range *data)
{
	*data = (struct fs_range){data->end, size};
	return data->start < size;
}

bool fs_make_hole(os_handle file, struct fs_range range, struct err *err)
{
	OWNED(mem) char *zeros = xalloc(BLOCK_BYTES);

	for (int64_t n; (n = range.end - range.start) > 0; range.start += BLOCK_BYTES)
		if (!fs_write_at(file, range.start, (struct bytes){zeros, (size_t)(n < BLOCK_BYTES ? n : BLOCK_BYTES)},
		                 err))
			return false;
	return true;
}

/* A compressed or sparse file needs new space for any write, so only the free space can tell. */
bool fs_reserve(UNUSED os_handle file, UNUSED struct fs_range range, UNUSED struct err *err)
{
	return true;
}

bool fs_writes_in_place(UNUSED os_handle file)
{
	return false;
}

/* NTFS cannot share blocks. */
bool fs_clone(UNUSED os_handle from, UNUSED os_handle to)
{
	return false;
}

bool fs_copy(os_handle from, os_handle to, struct err *err)
{
	OWNED(mem) char *block = xgrow(NULL, BLOCK_BYTES, 1);

	for (int64_t offset = 0;; offset += BLOCK_BYTES) {
		int64_t n = fs_read_at(from, offset, block, BLOCK_BYTES);

		if (n < 0 || !fs_write_at(to, offset, (struct bytes){block, (size_t)n}, err))
			return err_system(err, "cannot copy");
		if (n < BLOCK_BYTES)
			return true;
	}
}

struct fs_space fs_space(os_handle on)
{
	FILE_FS_SIZE_INFORMATION info;
	IO_STATUS_BLOCK status;

	if (!nt_succeeded(
	            NtQueryVolumeInformationFile(native(on), &status, &info, sizeof(info), FileFsSizeInformation)))
		return (struct fs_space){INT64_MAX / 2, INT64_MAX / 2};

	int64_t unit = (int64_t)info.SectorsPerAllocationUnit * info.BytesPerSector;

	return (struct fs_space){info.AvailableAllocationUnits.QuadPart * unit,
	                         info.TotalAllocationUnits.QuadPart * unit};
}

/* A file that is not marked sparse takes all of its size. */
bool fs_allocate(os_handle file, int64_t size)
{
	return file_truncate(file, size, IGNORED);
}

/* The cache manager begins within a second by itself. */
void fs_start_sync(UNUSED os_handle file)
{
}

/* FlushFileBuffers takes the right to write. */
void fs_sync(const char *path)
{
	OWNED(handle) os_handle file = path_open(path, GENERIC_WRITE, OPEN_EXISTING, 0);

	if (file != NO_HANDLE)
		file_sync(file, IGNORED);
}

static OVERLAPPED place(int64_t offset)
{
	return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

static DWORD chunk(size_t n)
{
	return n < CHUNK_MAX ? (DWORD)n : CHUNK_MAX;
}

int64_t fs_read_at(os_handle file, int64_t offset, void *into, size_t n)
{
	size_t done = 0;

	for (DWORD got = 1; got && done < n; done += got) {
		OVERLAPPED at = place(offset + (int64_t)done);

		if (!ReadFile(native(file), (char *)into + done, chunk(n - done), &got, &at))
			return GetLastError() == ERROR_HANDLE_EOF ? (int64_t)done : -1;
	}
	return (int64_t)done;
}

bool fs_write_at(os_handle file, int64_t offset, struct bytes bytes, struct err *err)
{
	DWORD n;

	for (size_t done = 0; done < bytes.n; done += n) {
		OVERLAPPED at = place(offset + (int64_t)done);

		if (!WriteFile(native(file), bytes.at + done, chunk(bytes.n - done), &n, &at))
			return err_system(err, "cannot write");
	}
	return true;
}
