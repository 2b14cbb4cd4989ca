/* The contents of files. */
#include "journal/fs/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/os/file.h"
#include "journal/fs/errand_linux.h"

static int open_as_owner(struct spot spot, int flags)
{
	int file = openat((int)spot.dir, spot.name, flags | OPEN_FLAGS, 0600);

	if (file >= 0 || errno != EACCES)
		return file;
	file = errand_run(spot, (struct errand){ERRAND_OPEN, flags}, (struct bytes){0});
	errno = EACCES;
	return file;
}

bool fs_open(struct spot spot, enum fs_access access, os_handle *file, struct err *err)
{
	static const int flags[] = {
	        [FS_READ] = O_RDONLY, [FS_OVERWRITE] = O_WRONLY, [FS_CREATE] = O_WRONLY | O_CREAT | O_EXCL};
	struct stat st;

	if ((*file = open_as_owner(spot, flags[access])) == NO_HANDLE)
		return err_system(err, "cannot open %s", spot.path);
	if (access == FS_CREATE || (fstat((int)*file, &st) == 0 && S_ISREG(st.st_mode)))
		return true;
	handle_release(file);
	return err_set(err, ERR_INVALID, "%s is not a regular file", spot.path);
}

bool fs_clone(os_handle from, os_handle to)
{
	return ioctl((int)to, FICLONE, (int)from) == 0;
}

/* sendfile, unlike copy_file_range, works between any two file systems. */
static bool copy_range(int from, int to, off_t start, off_t end)
{
	if (start && lseek(to, start, SEEK_SET) < 0)
		return false;
	while (start < end) {
		ssize_t n = TEMP_FAILURE_RETRY(sendfile(to, from, &start, (size_t)(end - start)));

		if (n <= 0)
			return n == 0;
	}
	return true;
}

bool fs_next_data(os_handle file, int64_t size, struct fs_range *data)
{
	int64_t start = data->end < size ? lseek((int)file, data->end, SEEK_DATA) : size;

	if (start >= size || (start < 0 && errno == ENXIO))
		return false;

	int64_t end = start < 0 ? size : lseek((int)file, start, SEEK_HOLE);

	*data = (struct fs_range){start < 0 ? data->end : start, end > start && end < size ? end : size};
	return true;
}

static bool copy_around_holes(int from, int to, off_t size)
{
	for (struct fs_range data = {0}; fs_next_data(from, size, &data);)
		if (!copy_range(from, to, data.start, data.end))
			return false;
	return ftruncate(to, size) == 0;
}

bool fs_copy(os_handle from, os_handle to, struct err *err)
{
	struct stat st;

	if (fstat((int)from, &st) == 0 &&
	    (st.st_blocks * 512 >= st.st_size ? copy_range((int)from, (int)to, 0, st.st_size)
	                                      : copy_around_holes((int)from, (int)to, st.st_size)))
		return true;
	return err_system(err, "cannot copy");
}

enum trait {
	DATES_MAPPINGS = 1, /* the first write through a new mapping sets the file's times */
	IN_PLACE = 2,
	REMOTE = 4, /* a lease is the server's to give */
};

static bool has_trait(os_handle on, enum trait trait)
{
	static const struct {
		uint32_t magic;
		int traits;
	} systems[] = {
	        {EXT4_SUPER_MAGIC, DATES_MAPPINGS | IN_PLACE},
	        {XFS_SUPER_MAGIC, DATES_MAPPINGS},
	        {BTRFS_SUPER_MAGIC, DATES_MAPPINGS},
	        {F2FS_SUPER_MAGIC, DATES_MAPPINGS},
	        {TMPFS_MAGIC, IN_PLACE},
	        {NFS_SUPER_MAGIC, REMOTE},
	        {CIFS_SUPER_MAGIC, REMOTE},
	        {SMB2_SUPER_MAGIC, REMOTE},
	};
	struct statfs st;

	for (size_t i = fstatfs((int)on, &st) == 0 ? 0 : countof(systems); i < countof(systems); i++)
		if (systems[i].magic == (uint32_t)st.f_type)
			return systems[i].traits & trait;
	return false;
}

/* The kernel refuses a read lease on a file that has a writer. Should somebody open it during the
 * lease, the signal that says so is one that is ignored by default. */
enum fs_writers fs_writers(struct spot spot)
{
	OWNED(handle) os_handle file = open_as_owner(spot, O_RDONLY);

	if (file == NO_HANDLE || fcntl((int)file, F_SETSIG, SIGURG) < 0)
		return FS_WRITERS_UNKNOWN;
	if (fcntl((int)file, F_SETLEASE, F_RDLCK) == 0)
		return FS_NO_WRITER;
	return errno == EAGAIN && !has_trait(file, REMOTE) ? FS_WRITER : FS_WRITERS_UNKNOWN;
}

bool fs_is_settled(struct spot spot, const struct fs_state *state)
{
	return state->changed / 1000000 < clock_unix_ms() - FS_TICK_MS && has_trait(spot.dir, DATES_MAPPINGS) &&
	       fs_writers(spot) == FS_NO_WRITER;
}

bool fs_reserve(os_handle file, struct fs_range range, struct err *err)
{
	return TEMP_FAILURE_RETRY(fallocate((int)file, FALLOC_FL_KEEP_SIZE, range.start, range.end - range.start)) ==
	               0 ||
	       errno == EOPNOTSUPP || err_system(err, "cannot make room for it");
}

bool fs_writes_in_place(os_handle file)
{
	return has_trait(file, IN_PLACE);
}

bool fs_make_hole(os_handle file, struct fs_range range, struct err *err)
{
	return TEMP_FAILURE_RETRY(fallocate((int)file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, range.start,
	                                    range.end - range.start)) == 0 ||
	       err_system(err, "cannot make a hole in it");
}

struct fs_space fs_space(os_handle on)
{
	struct statvfs st;

	/* Some file systems report no size at all. */
	if (fstatvfs((int)on, &st) < 0 || st.f_blocks == 0)
		return (struct fs_space){INT64_MAX / 2, INT64_MAX / 2};
	return (struct fs_space){(int64_t)(st.f_bavail * st.f_frsize), (int64_t)(st.f_blocks * st.f_frsize)};
}

bool fs_allocate(os_handle file, int64_t size)
{
	return posix_fallocate((int)file, 0, size) == 0;
}

/* ext4 then commits the data no later than any change that follows. */
void fs_start_sync(os_handle file)
{
	sync_file_range((int)file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void fs_sync(const char *path)
{
	OWNED(handle) os_handle file = NO_HANDLE;

	if (file_open(path, FILE_READ, &file, IGNORED))
		file_sync(file, IGNORED);
}

int64_t fs_read_at(os_handle file, int64_t offset, void *into, size_t n)
{
	size_t done = 0;

	while (done < n) {
		ssize_t got = TEMP_FAILURE_RETRY(pread((int)file, (char *)into + done, n - done, offset + (off_t)done));

		if (got < 0)
			return -1;
		if (got == 0)
			break;
		done += (size_t)got;
	}
	return (int64_t)done;
}

bool fs_write_at(os_handle file, int64_t offset, struct bytes bytes, struct err *err)
{
	for (size_t done = 0; done < bytes.n;) {
		ssize_t n =
		        TEMP_FAILURE_RETRY(pwrite((int)file, bytes.at + done, bytes.n - done, offset + (off_t)done));

		if (n <= 0)
			return err_system(err, "cannot write");
		done += (size_t)n;
	}
	return true;
}
