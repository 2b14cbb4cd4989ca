/* streams save|restore NAME: the journal's code for alternate streams, to stdout or from stdin.
 * Wine keeps the stream "file:old:$DATA" as a file of that name, but cannot list a file's streams;
 * so that one question is answered here, for the streams "old" and "new". */
#include "journal/fs/nt_windows.h"

#include "common/os/paths.h"

static const char *subject;

static BOOL list_streams(char *listing)
{
	struct strs names = STRS("::$DATA", ":old:$DATA", ":new:$DATA");
	FILE_STREAM_INFO *entry = NULL;

	FOR_EACH (name, names) {
		OWNED(mem) char *path = xformat("%s%s", subject, entry ? *name : "");
		OWNED(mem) wchar_t *units = wide(*name);

		if (file_info(path).kind == FILE_MISSING)
			continue;
		entry = (FILE_STREAM_INFO *)listing;
		*entry = (FILE_STREAM_INFO){128, (DWORD)(wcslen(units) * sizeof(*units))};
		memcpy(listing + offsetof(FILE_STREAM_INFO, StreamName), units, entry->StreamNameLength);
		listing += entry->NextEntryOffset;
	}
	if (entry)
		entry->NextEntryOffset = 0;
	return entry != NULL;
}

static BOOL WINAPI ask(HANDLE file, FILE_INFO_BY_HANDLE_CLASS question, void *answer, DWORD size)
{
	__typeof__(ask) *real = system_function(L"kernel32.dll", "GetFileInformationByHandleEx");

	return question == FileStreamInfo ? list_streams(answer) : real(file, question, answer, size);
}

__typeof__(ask) *const ask_import __asm__("__imp_GetFileInformationByHandleEx") = ask;

static bool perform(bool saves, struct spot spot, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf saved = {0};
	struct fs_state state = {0};

	if (!saves)
		return handle_read_all(os_stdio(OS_STDIN), 0, MIB, &saved, err) &&
		       fs_set_xattrs(spot, buf_bytes(&saved), err);
	fs_read_xattrs(spot, arena, &state);
	return state.xattrs.at ? handle_write(os_stdio(OS_STDOUT), state.xattrs, err)
	                       : err_set(err, ERR_LIMIT, "they were not read");
}

int main(int argc, char **argv)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(cursor) struct cursor cursor = {0};
	struct strs args = os_init(argc, argv);
	struct err err = {ERR_INVALID, "usage: streams save|restore NAME"};
	struct spot spot;

	if (args.n == 3 && (subject = path_resolve(NULL, args.at[2], &arena, &err)) &&
	    fs_reach(&cursor, subject, &spot, &err) && perform(str_eq(args.at[1], "save"), spot, &arena, &err))
		return EXIT_SUCCESS;
	handle_write(os_stdio(OS_STDERR), bytes_of(err.text), &err);
	return EXIT_FAILURE;
}
