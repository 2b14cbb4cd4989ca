/* Finding, examining and changing entries. Contents are in fs_data_linux.c. */
#include "journal/fs/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "journal/fs/errand_linux.h"

#define NS_PER_S 1000000000
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* One component at a time, which also serves paths longer than PATH_MAX. */
static bool descend(struct cursor *cursor, const char *path, size_t length, struct err *err)
{
	while (cursor->folder.n < length) {
		const char *from = path + cursor->folder.n;
		size_t n = strcspn(from, "/");
		OWNED(mem) char *name = xchecked(strndup(from, n));

		if (str_eq(name, ".."))
			return err_set(err, ERR_INVALID, "%s is not a resolved path", path);

		int next = openat((int)cursor->dir, name, FOLDER_FLAGS);

		if (next < 0) {
			errno = errno == ENOTDIR || errno == ELOOP ? ENOENT : errno;
			return err_system(err, "cannot reach %s", path);
		}
		close((int)cursor->dir);
		cursor->dir = next;
		buf_add(&cursor->folder, from, n + 1);
	}
	return true;
}

bool fs_reach(struct cursor *cursor, const char *path, struct spot *spot, struct err *err)
{
	if (*path != '/')
		return err_set(err, ERR_INVALID, "%s is not an absolute path", path);

	const char *name = strrchr(path, '/') + 1;
	size_t length = (size_t)(name - path);

	if (!cursor->folder.n || !str_starts(path, cursor->folder.at)) {
		cursor_release(cursor);
		if ((cursor->dir = open("/", FOLDER_FLAGS)) == NO_HANDLE)
			return err_system(err, "cannot reach %s", path);
		buf_puts(&cursor->folder, "/");
	}
	if (!descend(cursor, path, length, err))
		return false;
	*spot = (struct spot){cursor->dir, name, path};
	return true;
}

static const mode_t formats[FS_KINDS] = {
        [FS_FILE] = S_IFREG, [FS_FOLDER] = S_IFDIR, [FS_LINK] = S_IFLNK, [FS_FIFO] = S_IFIFO, [FS_SOCKET] = S_IFSOCK};

static enum fs_kind kind_of(mode_t mode)
{
	enum fs_kind kind = FS_FILE;

	while (kind < FS_DEVICE && formats[kind] != (mode & S_IFMT))
		kind++;
	return kind;
}

/* Times past the years 1678 to 2261 do not fit, and are clamped. */
static int64_t nanoseconds(struct statx_timestamp time)
{
	const int64_t most = INT64_MAX / NS_PER_S - 1;

	return (time.tv_sec > most ? most : time.tv_sec < -most ? -most : time.tv_sec) * NS_PER_S + time.tv_nsec;
}

/* Inode numbers are reused, and device numbers change at boot; the time of birth does neither. */
static int64_t identity(const struct statx *st)
{
	uint64_t rest = st->stx_mask & STATX_BTIME ? (uint64_t)nanoseconds(st->stx_btime)
	                                           : (uint64_t)st->stx_dev_major << 32 | st->stx_dev_minor;
	uint64_t id = st->stx_ino * FILE_ID_FACTOR + rest;

	return id ? (int64_t)id : 1;
}

bool fs_stat(struct spot spot, struct arena *arena, struct fs_state *state)
{
	struct statx st;

	*state = (struct fs_state){FS_NONE};
	if (statx((int)spot.dir, spot.name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &st))
		return errno == ENOENT;
	*state = (struct fs_state){
	        .kind = kind_of(st.stx_mode),
	        .id = identity(&st),
	        .mode = st.stx_mode & ALLPERMS,
	        .owner = st.stx_uid,
	        .group = st.stx_gid,
	        .links = st.stx_nlink,
	        .size = (int64_t)st.stx_size,
	        .space = (int64_t)st.stx_blocks * 512,
	        .modified = nanoseconds(st.stx_mtime),
	        .changed = nanoseconds(st.stx_ctime),
	        .born = st.stx_mask & STATX_BTIME ? nanoseconds(st.stx_btime) : 0,
	};
	if (state->kind != FS_LINK)
		return true;

	char target[PATH_MAX];
	ssize_t n = readlinkat((int)spot.dir, spot.name, target, sizeof(target));

	state->target = arena_copy(arena, target, n > 0 ? (size_t)n : 0);
	return n > 0;
}

bool fs_open_folder(struct spot spot, os_handle *folder, struct err *err)
{
	*folder = openat((int)spot.dir, spot.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return *folder != NO_HANDLE || err_system(err, "cannot open %s", spot.path);
}

bool fs_list(os_handle folder, struct arena *arena, struct strs *names, struct err *err)
{
	int own = openat((int)folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (own < 0)
		return err_system(err, "cannot list a folder");

	DIR *listing = xchecked(fdopendir(own));

	for (struct dirent *entry; errno = 0, (entry = readdir(listing));)
		if (!str_eq(entry->d_name, ".") && !str_eq(entry->d_name, ".."))
			strs_add(arena, names, arena_text(arena, entry->d_name));

	bool whole = !errno || err_system(err, "cannot list all of a folder");

	closedir(listing);
	return whole;
}

bool fs_make(struct spot spot, const struct fs_state *state, struct err *err)
{
	int dir = (int)spot.dir;

	if (state->kind == FS_DEVICE)
		return err_set(err, ERR_DENIED, "%s was a device, which only root can make", spot.path);

	int failed = state->kind == FS_FOLDER ? mkdirat(dir, spot.name, FS_OWNER_ALL)
	             : state->kind == FS_LINK ? symlinkat(state->target, dir, spot.name)
	                                      : mknodat(dir, spot.name, formats[state->kind] | 0600, 0);

	return !failed || err_system(err, "cannot make %s", spot.path);
}

bool fs_remove(struct spot spot, bool folder, struct err *err)
{
	return unlinkat((int)spot.dir, spot.name, folder ? AT_REMOVEDIR : 0) == 0 ||
	       err_system(err, "cannot remove %s", spot.path);
}

bool fs_move(struct spot from, struct spot to, struct err *err)
{
	struct stat st;

	if (renameat2((int)from.dir, from.name, (int)to.dir, to.name, RENAME_NOREPLACE) == 0)
		return true;

	/* NFS, for one, takes no flags. */
	if (errno == EINVAL && fstatat((int)to.dir, to.name, &st, AT_SYMLINK_NOFOLLOW) < 0 &&
	    renameat((int)from.dir, from.name, (int)to.dir, to.name) == 0)
		return true;
	return err_system(err, "cannot move %s to %s", from.path, to.path);
}

bool fs_link(struct spot from, struct spot to, struct err *err)
{
	return linkat((int)from.dir, from.name, (int)to.dir, to.name, 0) == 0 ||
	       err_system(err, "cannot link %s to %s", to.path, from.path);
}

bool fs_set_mode(struct spot spot, int64_t mode, struct err *err)
{
	return errand_run(spot, (struct errand){ERRAND_MODE, mode}, (struct bytes){0}) == 0 ||
	       err_system(err, "cannot set the mode of %s", spot.path);
}

bool fs_set_time(struct spot spot, int64_t modified, struct err *err)
{
	int64_t fraction = (modified % NS_PER_S + NS_PER_S) % NS_PER_S;
	struct errand errand = {ERRAND_TIME, modified / NS_PER_S - (modified % NS_PER_S < 0), fraction};

	return errand_run(spot, errand, (struct bytes){0}) == 0 ||
	       err_system(err, "cannot set the time of %s", spot.path);
}

bool fs_set_owner(struct spot spot, const struct fs_state *state)
{
	if (errand_run(spot, (struct errand){ERRAND_OWNER, state->owner, state->group}, (struct bytes){0}) == 0)
		return true;
	errand_run(spot, (struct errand){ERRAND_OWNER, -1, state->group}, (struct bytes){0});
	return false;
}

/* The other namespaces are the system's to set. */
static bool is_users(const char *name)
{
	return str_starts(name, "user.") || str_starts(name, "system.posix_acl_");
}

/* Each name, followed by a NUL. */
static bool list_xattrs(const char *path, struct buf *names)
{
	ssize_t n = llistxattr(path, NULL, 0);

	if (n > 0 && (n = llistxattr(path, buf_reserve(names, (size_t)n), (size_t)n)) > 0)
		buf_commit(names, (size_t)n);
	return n >= 0 || errno == ENOTSUP;
}

/* Appends the name, a NUL, the value's length in four bytes, and the value. */
static bool add_xattr(const char *path, const char *name, struct buf *packed)
{
	OWNED(mem) char *value = xgrow(NULL, XATTR_SIZE_MAX, 1);
	int32_t n = (int32_t)lgetxattr(path, name, value, XATTR_SIZE_MAX);

	if (n < 0)
		return false;
	buf_add(packed, name, strlen(name) + 1);
	buf_add(packed, &n, sizeof(n));
	buf_add(packed, value, (size_t)n);
	return true;
}

static bool pack_xattrs(const char *path, struct buf *packed)
{
	OWNED(buf) struct buf listing = {0};
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};

	if (!list_xattrs(path, &listing))
		return false;
	for (size_t i = 0; i < listing.n; i += strlen(listing.at + i) + 1)
		if (is_users(listing.at + i))
			strs_add(&arena, &names, listing.at + i);
	strs_sort(names);
	FOR_EACH (name, names)
		if (!add_xattr(path, *name, packed))
			return false;
	return true;
}

void fs_read_xattrs(struct spot spot, struct arena *arena, struct fs_state *state)
{
	OWNED(mem) char *path = xattr_path(spot);
	OWNED(buf) struct buf packed = {0};
	bool known = pack_xattrs(path, &packed);

	/* Reading a value takes the right to read the file. */
	if (!known && errno == EACCES && !(state->mode & S_IRUSR) &&
	    fs_set_mode(spot, state->mode | S_IRUSR, IGNORED)) {
		buf_truncate(&packed, 0);
		known = pack_xattrs(path, &packed);
		fs_set_mode(spot, state->mode, IGNORED);
	}
	if (known)
		state->xattrs = (struct bytes){packed.n ? arena_copy(arena, packed.at, packed.n) : "", packed.n};
}

static bool change_xattr(struct spot spot, enum errand_kind kind, const char *name, struct bytes value)
{
	struct errand errand = {kind};

	snprintf(errand.xattr, sizeof(errand.xattr), "%s", name);
	return errand_run(spot, errand, value) == 0;
}

bool fs_set_xattrs(struct spot spot, struct bytes xattrs, struct err *err)
{
	OWNED(mem) char *path = xattr_path(spot);
	OWNED(buf) struct buf present = {0};
	uint32_t n;

	if (!list_xattrs(path, &present))
		return err_system(err, "cannot list the attributes of %s", spot.path);
	for (size_t i = 0; i < present.n; i += strlen(present.at + i) + 1)
		if (is_users(present.at + i) &&
		    !change_xattr(spot, ERRAND_REMOVE_XATTR, present.at + i, (struct bytes){0}))
			return err_system(err, "cannot remove an attribute of %s", spot.path);
	for (size_t i = 0; i < xattrs.n; i += n) {
		const char *name = xattrs.at + i;

		i += strnlen(name, xattrs.n - i) + 1 + sizeof(n);
		if (i <= xattrs.n)
			memcpy(&n, xattrs.at + i - sizeof(n), sizeof(n));
		if (i > xattrs.n || n > xattrs.n - i || n > XATTR_SIZE_MAX || !is_users(name))
			return err_set(err, ERR_INVALID, "the saved attributes of %s are damaged", spot.path);
		if (!change_xattr(spot, ERRAND_SET_XATTR, name, (struct bytes){xattrs.at + i, n}))
			return err_system(err, "cannot set an attribute of %s", spot.path);
	}
	return true;
}
