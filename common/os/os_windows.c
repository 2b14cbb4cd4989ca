#include "common/os/win32.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <sodium.h>
#include <stdio.h>

#include "common/text.h"

#define ABANDON_POLL_MS 10
#define CONSOLE_CHUNK 8192
#define UNIT_MAX_BYTES 3
#define END_OF_INPUT 0x1a
#define CHUNK_MAX (1 << 30)
#define UNIX_EPOCH_MS 11644473600000LL

/* While a thread is blocked reading a pipe, any question about that handle waits for the read to
 * end. Only stdin is read so, and its type is asked once, at the start. */
static DWORD stdin_type;

static DWORD type_of(os_handle handle)
{
	return handle == os_stdio(OS_STDIN) ? stdin_type : GetFileType(native(handle));
}

void handle_release(os_handle *handle)
{
	DWORD saved = GetLastError();

	if (*handle != NO_HANDLE)
		CloseHandle(native(*handle));
	*handle = NO_HANDLE;
	SetLastError(saved);
}

void local_release(void *slot)
{
	DWORD saved = GetLastError();
	void **pointer = slot;

	LocalFree(*pointer);
	*pointer = NULL;
	SetLastError(saved);
}

/* A pipe may have been opened for overlapped use, and then insists on it; one that was not, allows it. */
static bool transfer(os_handle handle, bool writes, void *data, size_t n, DWORD *done)
{
	OWNED(handle)
	os_handle event = handle_is_pipe(handle) ? portable(CreateEventW(NULL, TRUE, FALSE, NULL)) : NO_HANDLE;
	OVERLAPPED state = {.hEvent = native(event)}, *overlapped = event == NO_HANDLE ? NULL : &state;
	DWORD size = n < CHUNK_MAX ? (DWORD)n : CHUNK_MAX;

	*done = 0;
	if (writes ? WriteFile(native(handle), data, size, done, overlapped)
	           : ReadFile(native(handle), data, size, done, overlapped))
		return true;
	return GetLastError() == ERROR_IO_PENDING && GetOverlappedResult(native(handle), overlapped, done, TRUE);
}

/* The event may have been set for another reason, so it is the state that is asked. */
void overlapped_abandon(os_handle handle, OVERLAPPED *state)
{
	CancelIoEx(native(handle), state);
	while (!HasOverlappedIoCompleted(state))
		WaitForSingleObject(state->hEvent, ABANDON_POLL_MS);
}

/* As UTF-16, whatever the code page. The mode is shared with the shell, so it is changed only meanwhile. */
static bool write_console(os_handle console, DWORD mode, struct bytes bytes)
{
	wchar_t units[CONSOLE_CHUNK];
	bool written = true;

	SetConsoleMode(native(console), mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
	for (size_t n; written && bytes.n; bytes = (struct bytes){bytes.at + n, bytes.n - n}) {
		n = text_cut(bytes, countof(units)) ?: 1;

		int count = MultiByteToWideChar(CP_UTF8, 0, bytes.at, (int)n, units, countof(units));

		written = WriteConsoleW(native(console), units, (DWORD)count, &(DWORD){0}, NULL);
	}
	SetConsoleMode(native(console), mode);
	return written;
}

/* A line that begins with Ctrl-Z is the end. Ctrl-C ends the read with nothing, and yet as a success. */
static int64_t read_console(os_handle console, char *into, size_t room, struct err *err)
{
	wchar_t units[CONSOLE_CHUNK];
	size_t most = room / UNIT_MAX_BYTES < countof(units) ? room / UNIT_MAX_BYTES : countof(units);
	DWORD n = 0;

	SetLastError(ERROR_SUCCESS);
	if (!ReadConsoleW(native(console), units, (DWORD)most, &n, NULL) ||
	    (!n && GetLastError() == ERROR_OPERATION_ABORTED)) {
		err_system(err, "cannot read");
		return -1;
	}
	if (!n || units[0] == END_OF_INPUT)
		return 0;
	return WideCharToMultiByte(CP_UTF8, 0, units, (int)n, into, (int)(most * UNIT_MAX_BYTES), NULL, NULL);
}

static bool console_mode(os_handle handle, DWORD *mode)
{
	return type_of(handle) == FILE_TYPE_CHAR && GetConsoleMode(native(handle), mode);
}

bool handle_write(os_handle handle, struct bytes bytes, struct err *err)
{
	DWORD mode;

	if (console_mode(handle, &mode))
		return write_console(handle, mode, bytes) || err_system(err, "cannot write");
	for (DWORD done; bytes.n; bytes = (struct bytes){bytes.at + done, bytes.n - done})
		if (!transfer(handle, true, (void *)bytes.at, bytes.n, &done))
			return err_system(err, "cannot write");
	return true;
}

int64_t handle_read(os_handle handle, void *into, size_t n, struct err *err)
{
	DWORD done;

	if (handle_is_terminal(handle))
		return read_console(handle, into, n, err);

	/* On a pipe, an empty read is someone's empty write: only a broken pipe is its end. */
	while (transfer(handle, false, into, n, &done))
		if (done || !n || !handle_is_pipe(handle))
			return done;
	if (GetLastError() == ERROR_BROKEN_PIPE || GetLastError() == ERROR_PIPE_NOT_CONNECTED ||
	    GetLastError() == ERROR_HANDLE_EOF)
		return 0;
	err_system(err, "cannot read");
	return -1;
}

bool handle_is_pipe(os_handle handle)
{
	return type_of(handle) == FILE_TYPE_PIPE;
}

bool handle_is_terminal(os_handle handle)
{
	DWORD mode;

	return console_mode(handle, &mode);
}

os_handle os_stdio(enum os_stdio which)
{
	static const DWORD names[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};

	return portable(GetStdHandle(names[which]));
}

void os_close_stdout(void)
{
	if (freopen("NUL", "wb", stdout))
		SetStdHandle(STD_OUTPUT_HANDLE, (HANDLE)_get_osfhandle(_fileno(stdout)));
}

/* Windows Error Reporting would keep a dump, with whatever secrets the process held. The heap may be damaged by now. */
static LONG WINAPI on_crash(EXCEPTION_POINTERS *crash)
{
	const EXCEPTION_RECORD *fault = crash->ExceptionRecord;
	char program[MAX_PATH] = "", line[MAX_PATH + 100];

	GetModuleFileNameA(NULL, program, sizeof(program) - 1);

	int n = snprintf(line, sizeof(line), "waldo: %s crashed: exception 0x%lx at %p, loaded at %p\n", program,
	                 fault->ExceptionCode, fault->ExceptionAddress, (void *)GetModuleHandleW(NULL));

	WriteFile(GetStdHandle(STD_ERROR_HANDLE), line, (DWORD)n, &(DWORD){0}, NULL);
	TerminateProcess(GetCurrentProcess(), fault->ExceptionCode);
	return EXCEPTION_EXECUTE_HANDLER;
}

struct strs os_init(UNUSED int argc, UNUSED char **argv)
{
	static struct arena arena; /* they last as long as the process, as argv does elsewhere */
	struct strs arguments = {0};
	WSADATA sockets;
	int count = 0;
	OWNED(local) wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);

	SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX | SEM_NOGPFAULTERRORBOX);
	SetUnhandledExceptionFilter(on_crash);
	SetThreadStackGuarantee(&(ULONG){64 * KIB});
	SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
	WSAStartup(MAKEWORD(2, 2), &sockets);
	stdin_type = GetFileType(native(os_stdio(OS_STDIN)));
	for (int fd = OS_STDIN; fd <= OS_STDERR; fd++) {
		_setmode(fd, _O_BINARY);
		SetHandleInformation(native(os_stdio(fd)), HANDLE_FLAG_INHERIT, 0);
	}
	if (sodium_init() < 0)
		die("libsodium cannot start");
	for (int i = 0; i < count; i++)
		strs_add(&arena, &arguments, narrowed(words[i], &arena));
	return arguments;
}

/* Names are upper-cased, since Windows ignores their case and the code above does not. */
struct strs os_environment(void)
{
	static struct arena arena;
	static struct strs env;

	if (env.n)
		return env;

	wchar_t *block = xchecked(GetEnvironmentStringsW());

	for (const wchar_t *entry = block; *entry; entry += wcslen(entry) + 1) {
		char *variable = narrowed(entry, &arena);

		for (char *c = variable; *c && *c != '='; c++)
			*c = (char)(*c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
		if (*variable != '=') /* a drive's current folder */
			strs_add(&arena, &env, variable);
	}
	FreeEnvironmentStringsW(block);
	return env;
}

int os_umask(void)
{
	return -1;
}

int64_t os_pid(void)
{
	return GetCurrentProcessId();
}

const char *os_name(void)
{
	return "Windows";
}

static enum err_code code_of(DWORD error)
{
	static const DWORD errors[][3] = {
	        [ERR_NOT_FOUND] = {ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND},
	        [ERR_DENIED] = {ERROR_ACCESS_DENIED, WSAEACCES},
	        [ERR_LIMIT] = {ERROR_DISK_FULL, ERROR_HANDLE_DISK_FULL, ERROR_TOO_MANY_OPEN_FILES},
	        [ERR_CONFLICT] = {ERROR_FILE_EXISTS, ERROR_ALREADY_EXISTS},
	        [ERR_BUSY] = {ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, ERROR_PIPE_BUSY},
	        [ERR_CLOSED] = {ERROR_BROKEN_PIPE, ERROR_NO_DATA, WSAECONNRESET},
	        [ERR_CANCELLED] = {ERROR_OPERATION_ABORTED},
	        [ERR_UNAVAILABLE] = {WSAECONNREFUSED},
	        [ERR_TIMEOUT] = {ERROR_SEM_TIMEOUT, WSAETIMEDOUT},
	};

	for (size_t code = 0; code < countof(errors); code++)
		for (size_t i = 0; i < countof(errors[code]); i++)
			if (error && errors[code][i] == error)
				return (enum err_code)code;
	return ERR_FAILED;
}

enum err_code os_last_error(char *text, size_t size)
{
	DWORD error = GetLastError();
	wchar_t message[256];
	DWORD n = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
	                                 FORMAT_MESSAGE_MAX_WIDTH_MASK,
	                         NULL, error, 0, message, countof(message), NULL);

	while (n && (message[n - 1] == L' ' || message[n - 1] == L'.'))
		n--;

	OWNED(mem) char *sentence = narrow(message, n);

	snprintf(text, size, "%s%s(error %lu)", sentence, n ? " " : "", error);
	SetLastError(error);
	return code_of(error);
}

int64_t clock_us(void)
{
	LARGE_INTEGER now, hz;

	QueryPerformanceCounter(&now);
	QueryPerformanceFrequency(&hz);
	return now.QuadPart / hz.QuadPart * 1000000 + now.QuadPart % hz.QuadPart * 1000000 / hz.QuadPart;
}

int64_t clock_uptime_ms(void)
{
	return (int64_t)GetTickCount64();
}

int64_t unix_ms_of(FILETIME time)
{
	return ((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) / 10000 - UNIX_EPOCH_MS;
}

int64_t clock_unix_ms(void)
{
	FILETIME now;

	GetSystemTimeAsFileTime(&now);
	return unix_ms_of(now);
}

void clock_sleep_us(int64_t us)
{
	Sleep((DWORD)((us + 999) / 1000));
}

void *system_function(const wchar_t *library, const char *name)
{
	HMODULE module = LoadLibraryExW(library, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);

	return module ? (void *)GetProcAddress(module, name) : NULL;
}
