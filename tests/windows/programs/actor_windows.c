/* actor VERB ARGUMENT...: what the tests have a command do. It uses none of waldo's code, and gets its
 * arguments from the C runtime, as other programs do. A failure prints the error's number. */
#include <winsock2.h>

#include <fcntl.h>
#include <io.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define LINE_UNITS 4096
#define WORDS_MAX 4

int wmain(int argc, wchar_t **argv);
static bool perform(wchar_t **words);

static void put(const wchar_t *text)
{
	static char bytes[3 * 32768];

	fwrite(bytes, 1, (size_t)WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, sizeof(bytes), NULL, NULL), stdout);
}

/* Each is ended by a NUL. */
static bool show_arguments(wchar_t **words)
{
	while (*words)
		put(*words++);
	return true;
}

static bool show_variable(wchar_t **words)
{
	const wchar_t *value = _wgetenv(words[0]);

	put(value ? value : L"");
	return value;
}

static bool pour(HANDLE from, HANDLE to)
{
	static char block[65536];
	DWORD n;

	while (from != INVALID_HANDLE_VALUE && ReadFile(from, block, sizeof(block), &n, NULL) && n)
		WriteFile(to, block, n, &n, NULL);
	return from != INVALID_HANDLE_VALUE;
}

static HANDLE open_file(const wchar_t *path, DWORD access, DWORD disposition)
{
	return CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, disposition, 0,
	                   NULL);
}

static bool show_file(wchar_t **words)
{
	return pour(words[0] ? open_file(words[0], GENERIC_READ, OPEN_EXISTING) : GetStdHandle(STD_INPUT_HANDLE),
	            GetStdHandle(STD_OUTPUT_HANDLE));
}

static bool store(wchar_t **words, DWORD access)
{
	HANDLE file = open_file(words[0], access, OPEN_ALWAYS);
	char text[LINE_UNITS];
	DWORD n = (DWORD)WideCharToMultiByte(CP_UTF8, 0, words[1], -1, text, sizeof(text), NULL, NULL) - 1;

	return file != INVALID_HANDLE_VALUE && WriteFile(file, text, n, &n, NULL) &&
	       (access != GENERIC_WRITE || SetEndOfFile(file)) && CloseHandle(file);
}

static bool write_file(wchar_t **words)
{
	return store(words, GENERIC_WRITE);
}

static bool append_file(wchar_t **words)
{
	return store(words, FILE_APPEND_DATA);
}

/* Writes a line from the console to a file. */
static bool take_line(wchar_t **words)
{
	wchar_t line[LINE_UNITS] = L"";
	DWORD n;

	return ReadConsoleW(open_file(L"CONIN$", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING), line, 100, &n, NULL) &&
	       write_file((wchar_t *[]){words[0], line});
}

static bool remove_entry(wchar_t **words)
{
	return DeleteFileW(words[0]) || RemoveDirectoryW(words[0]);
}

static bool make_folder(wchar_t **words)
{
	return CreateDirectoryW(words[0], NULL);
}

static bool move(wchar_t **words)
{
	return MoveFileExW(words[0], words[1], MOVEFILE_REPLACE_EXISTING);
}

static bool link_file(wchar_t **words)
{
	return CreateHardLinkW(words[1], words[0], NULL);
}

static bool set_attributes(wchar_t **words)
{
	return SetFileAttributesW(words[0], (DWORD)_wtoi(words[1]));
}

static bool show_short_name(wchar_t **words)
{
	wchar_t name[MAX_PATH] = L"";
	bool found = GetShortPathNameW(words[0], name, MAX_PATH);

	put(name);
	return found;
}

static bool leave(wchar_t **words)
{
	fputs("leaving\n", stderr);
	exit(_wtoi(words[0]));
}

/* Writes its process ID to the file NAME.pid, and waits until there is a file NAME.go. */
static bool hold(wchar_t **words)
{
	wchar_t path[MAX_PATH], pid[16];

	swprintf(pid, 16, L"%lu", GetCurrentProcessId());
	swprintf(path, MAX_PATH, L"%ls.pid", words[0]);
	if (!write_file((wchar_t *[]){path, pid}))
		return false;
	swprintf(path, MAX_PATH, L"%ls.go", words[0]);
	while (GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES)
		Sleep(20);
	return true;
}

/* Holds under the first name, having started a detached child that does the same with the rest. */
static bool breed(wchar_t **words)
{
	wchar_t self[MAX_PATH], line[LINE_UNITS] = L"actor breed";
	STARTUPINFOW startup = {sizeof(startup)};
	PROCESS_INFORMATION child;

	GetModuleFileNameW(NULL, self, MAX_PATH);
	for (wchar_t **word = words + 1; *word; word++)
		wcscat(wcscat(line, L" "), *word);
	return (!words[1] || CreateProcessW(self, line, NULL, NULL, FALSE, DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP,
	                                    NULL, NULL, &startup, &child)) &&
	       hold(words);
}

/* Makes the pipe of the first name, and holds under the second. */
static bool squat(wchar_t **words)
{
	return CreateNamedPipeW(words[0], PIPE_ACCESS_DUPLEX, 0, PIPE_UNLIMITED_INSTANCES, 0, 0, 0, NULL) !=
	               INVALID_HANDLE_VALUE &&
	       hold(words + 1);
}

static bool commit_mebibytes(wchar_t **words)
{
	return VirtualAlloc(NULL, (SIZE_T)_wtoi(words[0]) << 20, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) != NULL;
}

static bool is_alive(wchar_t **words)
{
	HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)_wtoi(words[0]));

	return process && WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
}

/* Starts a thread in that process, at an address where nothing is. */
static bool crash(wchar_t **words)
{
	HANDLE process = OpenProcess(PROCESS_ALL_ACCESS, FALSE, (DWORD)_wtoi(words[0]));
	DWORD status = 0;

	return process && CreateRemoteThread(process, NULL, 0, (LPTHREAD_START_ROUTINE)16, NULL, 0, NULL) &&
	       WaitForSingleObject(process, 60000) == WAIT_OBJECT_0 && GetExitCodeProcess(process, &status) &&
	       status == EXCEPTION_ACCESS_VIOLATION;
}

static bool connect_locally(wchar_t **words)
{
	struct sockaddr_in address = {AF_INET, htons((u_short)_wtoi(words[0])),
	                              .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	WSADATA sockets;

	return WSAStartup(MAKEWORD(2, 2), &sockets) == 0 &&
	       connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof(address)) == 0;
}

/* Sends stdin to a named pipe, and shows what comes back until that many frames have, or the end. */
static bool converse(wchar_t **words)
{
	HANDLE pipe = CreateFileW(words[0], GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
	unsigned char byte;
	DWORD n;

	if (pipe == INVALID_HANDLE_VALUE)
		return false;
	pour(GetStdHandle(STD_INPUT_HANDLE), pipe);
	for (int frames = _wtoi(words[1]); frames; frames--) {
		for (unsigned at = 0, length = 0; at < 4 || at < 4 + length; at++) {
			if (!ReadFile(pipe, &byte, 1, &n, NULL))
				return true;
			length = at < 4 ? length << 8 | byte : length;
			putchar(byte);
		}
	}
	return true;
}

/* Each line of stdin is a verb and its arguments, between tabs. One that fails is passed over. */
static bool follow_script(wchar_t **words)
{
	char line[LINE_UNITS];
	wchar_t units[LINE_UNITS], *parts[WORDS_MAX + 1];

	while (!words[0] && fgets(line, sizeof(line), stdin)) {
		int count = 0;

		MultiByteToWideChar(CP_UTF8, 0, line, -1, units, LINE_UNITS);
		for (wchar_t *at = units; *at && count < WORDS_MAX;) {
			parts[count++] = at;
			at += wcscspn(at, L"\t\n");
			*at++ = L'\0';
		}
		parts[count] = NULL;
		perform(parts);
	}
	return true;
}

static bool perform(wchar_t **words)
{
	static const struct {
		const wchar_t *name;
		bool (*run)(wchar_t **words);
	} verbs[] = {
	        {L"args", show_arguments},
	        {L"env", show_variable},
	        {L"cat", show_file},
	        {L"write", write_file},
	        {L"append", append_file},
	        {L"take", take_line},
	        {L"remove", remove_entry},
	        {L"mkdir", make_folder},
	        {L"move", move},
	        {L"link", link_file},
	        {L"attrib", set_attributes},
	        {L"short", show_short_name},
	        {L"exit", leave},
	        {L"hold", hold},
	        {L"breed", breed},
	        {L"squat", squat},
	        {L"commit", commit_mebibytes},
	        {L"alive", is_alive},
	        {L"crash", crash},
	        {L"connect", connect_locally},
	        {L"converse", converse},
	        {L"script", follow_script},
	};

	for (size_t i = 0; words[0] && i < sizeof(verbs) / sizeof(verbs[0]); i++)
		if (wcscmp(words[0], verbs[i].name) == 0)
			return verbs[i].run(words + 1);

	/* Under another program's name, it shows how that was called. */
	return show_arguments(words);
}

int wmain(int argc, wchar_t **argv)
{
	_setmode(_fileno(stdin), _O_BINARY);
	_setmode(_fileno(stdout), _O_BINARY);
	if (argc > 1 && perform(argv + 1))
		return EXIT_SUCCESS;
	fprintf(stderr, "error %lu\n", GetLastError());
	return EXIT_FAILURE;
}
