/* All that the journal asks of a file system. Nothing here follows a link. */
#pragma once

#include "common/os/file.h"

/* Stored in logs. */
enum fs_kind { FS_NONE, FS_FILE, FS_FOLDER, FS_LINK, FS_FIFO, FS_SOCKET, FS_DEVICE, FS_KINDS };

#define FS_OWNER_ALL 0700
#define FS_SET_IDS 06000

/* For a walk, which holds a handle and a stack frame at each level. */
#define FS_MAX_DEPTH 256

/* File times advance in ticks, so a write may leave them as they were if the last one came less than this before. */
#define FS_TICK_MS 50

struct fs_state {
	int64_t kind;
	int64_t id; /* the same under each of its names and after a move; 0 if unknown */
	int64_t mode, owner, group, links;
	int64_t size, space;       /* `space` is what it takes on disk */
	int64_t modified, changed; /* nanoseconds; `changed` is a time that no program can set */
	int64_t digest;            /* of a file's contents; 0 if unknown */
	int64_t born;              /* not stored; 0 if unknown, and then a later entry may get the same `id` */
	const char *target;        /* of a link */
	struct bytes xattrs;       /* opaque; `at` is NULL if they were not read */
};

/* One name in an open folder. `path` is the whole. */
struct spot {
	os_handle dir;
	const char *name, *path;
};

/* Keeps the last folder open, since neighbours come together. `{0}` is ready for use. */
struct cursor {
	struct buf folder;
	os_handle dir;
};

/* The spot borrows `path`, and lasts until the cursor is next used. ERR_NOT_FOUND if a folder on
 * the way is missing or is a link. Release the cursor after moving or removing a folder. */
bool fs_reach(struct cursor *cursor, const char *path, struct spot *spot, struct err *err);
void cursor_release(struct cursor *cursor);

/* The same, for a caller with no use for the reason. `path` may be NULL, which fails. */
bool fs_find(struct cursor *cursor, const char *path, struct spot *spot);
bool fs_read_path(struct cursor *cursor, const char *path, os_handle *file);
bool fs_list_path(struct cursor *cursor, const char *path, struct arena *arena, struct strs *names);

/* A missing entry is FS_NONE; false means that it cannot be seen. The name "" is the folder itself. */
bool fs_stat(struct spot spot, struct arena *arena, struct fs_state *state);
bool fs_look(struct cursor *cursor, const char *path, struct arena *arena, struct fs_state *state);
void fs_read_xattrs(struct spot spot, struct arena *arena, struct fs_state *state);

bool fs_open_folder(struct spot spot, os_handle *folder, struct err *err);
bool fs_list(os_handle folder, struct arena *arena, struct strs *names, struct err *err);

/* Regular files only, and none is emptied. The owner's file opens even if its mode says otherwise. */
enum fs_access { FS_READ, FS_OVERWRITE, FS_CREATE };
bool fs_open(struct spot spot, enum fs_access access, os_handle *file, struct err *err);

/* Any kind but a regular file or a device, private to the owner. */
bool fs_make(struct spot spot, const struct fs_state *state, struct err *err);
bool fs_remove(struct spot spot, bool folder, struct err *err);
bool fs_move(struct spot from, struct spot to, struct err *err); /* replaces nothing */
bool fs_link(struct spot from, struct spot to, struct err *err);

bool fs_set_mode(struct spot spot, int64_t mode, struct err *err);
bool fs_set_time(struct spot spot, int64_t modified, struct err *err);
bool fs_set_owner(struct spot spot, const struct fs_state *state); /* failing that, the group alone if it may */
bool fs_set_xattrs(struct spot spot, struct bytes xattrs, struct err *err);

/* Into an empty file. A clone shares the blocks, where the file system can; a copy keeps holes. */
bool fs_clone(os_handle from, os_handle to);
bool fs_copy(os_handle from, os_handle to, struct err *err);

/* Whether any process has the file open or mapped for writing. */
enum fs_writers { FS_NO_WRITER, FS_WRITER, FS_WRITERS_UNKNOWN };
enum fs_writers fs_writers(struct spot spot);

/* Whether any write from now on is sure to change the file's times from those in `state`. */
bool fs_is_settled(struct spot spot, const struct fs_state *state);

struct fs_range {
	int64_t start, end;
};

/* Advances from `{0}` through what is not a hole, up to `size`. */
bool fs_next_data(os_handle file, int64_t size, struct fs_range *data);

/* Makes sure of the space that writing there takes, without changing the contents or the size. That is enough only
 * where the file system writes in place. */
bool fs_reserve(os_handle file, struct fs_range range, struct err *err);
bool fs_writes_in_place(os_handle file);
bool fs_make_hole(os_handle file, struct fs_range range, struct err *err);

struct fs_space {
	int64_t free, total;
};

struct fs_space fs_space(os_handle on);
bool fs_allocate(os_handle file, int64_t size);

/* Has the system begin to write the file out, without waiting for that. */
void fs_start_sync(os_handle file);

/* One of the journal's own files or folders, if it is there and the system can. */
void fs_sync(const char *path);

/* fs_read_at is short only at the end of the file, and -1 on failure. */
int64_t fs_read_at(os_handle file, int64_t offset, void *into, size_t n);
bool fs_write_at(os_handle file, int64_t offset, struct bytes bytes, struct err *err);
