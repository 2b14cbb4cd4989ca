/* A file's alternate streams, which the journal keeps as it does extended attributes elsewhere:
 * for each a name such as ":Zone.Identifier:$DATA", a NUL, a length in four bytes, and the contents. */
#include "journal/fs/nt_windows.h"

#include "common/os/file.h"

#define LISTING_BYTES (64 * KIB)
#define STREAMS_MAX_BYTES MIB

/* A folder with none answers with the end of the file; a file system without any refuses the question. */
static bool means_no_streams(DWORD error)
{
	return error == ERROR_HANDLE_EOF || error == ERROR_INVALID_PARAMETER || error == ERROR_INVALID_FUNCTION ||
	       error == ERROR_NOT_SUPPORTED || error == ERROR_CALL_NOT_IMPLEMENTED;
}

static bool list_streams(struct spot spot, struct arena *arena, struct strs *names)
{
	OWNED(handle) os_handle file = nt_open(spot, 0, FILE_OPEN, 0);
	OWNED(mem) char *listing = xgrow(NULL, LISTING_BYTES, 1);

	if (file == NO_HANDLE)
		return false;
	if (!GetFileInformationByHandleEx(native(file), FileStreamInfo, listing, LISTING_BYTES))
		return means_no_streams(GetLastError());
	for (DWORD at = 0, next = 1; next; at += next) {
		const FILE_STREAM_INFO *entry = (const void *)(listing + at);
		OWNED(mem) char *name = narrow(entry->StreamName, entry->StreamNameLength / sizeof(wchar_t));

		if (!str_eq(name, "::$DATA"))
			strs_add(arena, names, arena_text(arena, name));
		next = entry->NextEntryOffset;
	}
	return true;
}

static os_handle open_stream(struct spot spot, const char *stream, ACCESS_MASK access, ULONG disposition, ULONG options)
{
	OWNED(mem) char *name = xformat("%s%s", spot.name, stream);

	return nt_open((struct spot){spot.dir, name}, access, disposition, options);
}

static bool add_stream(struct spot spot, const char *name, struct buf *packed)
{
	OWNED(handle) os_handle stream = open_stream(spot, name, FILE_READ_DATA, FILE_OPEN, 0);
	OWNED(buf) struct buf contents = {0};

	if (stream == NO_HANDLE ||
	    !handle_read_all(stream, 0, STREAMS_MAX_BYTES - (int64_t)packed->n, &contents, IGNORED))
		return false;
	buf_add(packed, name, strlen(name) + 1);
	buf_add(packed, &(uint32_t){(uint32_t)contents.n}, sizeof(uint32_t));
	buf_add(packed, buf_text(&contents), contents.n);
	return true;
}

void fs_read_xattrs(struct spot spot, struct arena *arena, struct fs_state *state)
{
	OWNED(arena) struct arena scratch = {0};
	OWNED(buf) struct buf packed = {0};
	struct strs names = {0};

	if (!list_streams(spot, &scratch, &names))
		return;
	FOR_EACH (name, names)
		if (!add_stream(spot, *name, &packed))
			return;
	state->xattrs = (struct bytes){packed.n ? arena_copy(arena, packed.at, packed.n) : "", packed.n};
}

/* The name, or NULL if what is left is not a whole entry. */
static const char *take_stream(struct bytes *rest, struct bytes *contents)
{
	const char *name = rest->at;
	uint32_t n;
	size_t head = strnlen(name, rest->n) + 1 + sizeof(n);

	if (head > rest->n)
		return NULL;
	memcpy(&n, name + head - sizeof(n), sizeof(n));
	if (n > rest->n - head)
		return NULL;
	*contents = (struct bytes){name + head, n};
	*rest = (struct bytes){name + head + n, rest->n - head - n};
	return name;
}

static bool are_whole(struct bytes streams)
{
	struct bytes contents;

	while (streams.n) {
		const char *name = take_stream(&streams, &contents);

		if (!name || name[0] != ':' || name[1] == ':')
			return false;
	}
	return true;
}

/* Writing a stream moves the file's time, which is then put back. */
bool fs_set_xattrs(struct spot spot, struct bytes xattrs, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct strs present = {0};
	struct fs_state before;
	struct bytes value;

	if (!are_whole(xattrs))
		return err_set(err, ERR_INVALID, "the saved streams of %s are damaged", spot.path);
	if (!fs_stat(spot, &arena, &before) || !list_streams(spot, &arena, &present))
		return err_system(err, "cannot list the streams of %s", spot.path);
	FOR_EACH (name, present) {
		OWNED(handle) os_handle stream = open_stream(spot, *name, DELETE, FILE_OPEN, FILE_DELETE_ON_CLOSE);

		if (stream == NO_HANDLE)
			return err_system(err, "cannot remove a stream of %s", spot.path);
	}
	while (xattrs.n) {
		const char *name = take_stream(&xattrs, &value);
		OWNED(handle) os_handle stream = open_stream(spot, name, FILE_WRITE_DATA, FILE_CREATE, 0);

		if (stream == NO_HANDLE || !handle_write(stream, value, err))
			return err_system(err, "cannot write a stream of %s", spot.path);
	}
	return fs_set_time(spot, before.modified, err);
}
