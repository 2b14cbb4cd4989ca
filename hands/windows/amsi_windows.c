/* The Antimalware Scan Interface. mingw-w64 has no header or import library for it. */
#include "hands/windows/windows.h"

#include <sodium.h>

#include "common/os/file.h"

#define ENCODING_DEPTH 4
#define SCRIPT_MAX_BYTES (16 * MIB)
#define RESULT_BLOCKED_BY_ADMIN 0x4000 /* and all above it, up to AMSI_RESULT_DETECTED and beyond */

typedef HRESULT WINAPI initialize_fn(LPCWSTR, void **);
typedef HRESULT WINAPI scan_fn(void *, const void *, ULONG, LPCWSTR, void *, int *);
typedef void WINAPI uninitialize_fn(void *);

struct scanner {
	void *context; /* NULL if there is none to ask */
	scan_fn *scan;
};

/* With none registered, AMSI answers "not detected" to everything. */
static bool has_provider(void)
{
	DWORD count = 0;
	HKEY key;

	if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, L"SOFTWARE\\Microsoft\\AMSI\\Providers", 0, KEY_READ, &key) !=
	    ERROR_SUCCESS)
		return false;
	RegQueryInfoKeyW(key, NULL, NULL, NULL, &count, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	RegCloseKey(key);
	return count > 0;
}

struct scanner *scanner_new(void)
{
	struct scanner *scanner = xalloc(sizeof(*scanner));
	initialize_fn *initialize = system_function(L"amsi.dll", "AmsiInitialize");

	scanner->scan = system_function(L"amsi.dll", "AmsiScanBuffer");
	if (!initialize || !scanner->scan || !has_provider() || FAILED(initialize(L"waldo", &scanner->context)))
		scanner->context = NULL;
	return scanner;
}

void scanner_free(struct scanner *scanner)
{
	uninitialize_fn *uninitialize =
	        scanner && scanner->context ? system_function(L"amsi.dll", "AmsiUninitialize") : NULL;

	if (uninitialize)
		uninitialize(scanner->context);
	free(scanner);
}

static enum screening scan(const struct scanner *scanner, struct bytes content, const char *name, struct err *err)
{
	OWNED(mem) wchar_t *label = wide(name);
	int result = 0;

	if (!content.n)
		return SCREENING_PASSED;
	if (!scanner->context ||
	    FAILED(scanner->scan(scanner->context, content.at, (ULONG)content.n, label, NULL, &result))) {
		err_set(err, ERR_UNAVAILABLE, "no antivirus answers AMSI, so commands are not scanned");
		return SCREENING_UNAVAILABLE;
	}
	if (result < RESULT_BLOCKED_BY_ADMIN)
		return SCREENING_PASSED;
	err_set(err, ERR_DENIED, "the antivirus (AMSI) detected a threat in %s", name);
	return SCREENING_DETECTED;
}

/* As UTF-16, the form in which script hosts submit theirs. */
enum screening scanner_scan_text(const struct scanner *scanner, const char *text, const char *name, struct err *err)
{
	OWNED(mem) wchar_t *units = wide(text);

	return scan(scanner, (struct bytes){(const char *)units, wcslen(units) * sizeof(*units)}, name, err);
}

/* A detection stands; otherwise a part that went unscanned does. */
struct screen {
	const struct scanner *scanner;
	enum screening worst;
	struct err *err, found;
};

static void note(struct screen *screen, enum screening screening)
{
	if (screening == SCREENING_PASSED || screen->worst == SCREENING_DETECTED)
		return;
	screen->worst = screening;
	*screen->err = screen->found;
}

/* PowerShell takes any prefix of -EncodedCommand, with several kinds of dash, and it may be nested
 * in another command's string. So every run of base64 that could be UTF-16 text is decoded. */
static void screen_encoded(struct screen *screen, const char *text, int depth)
{
	static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t n; depth && *(text += strcspn(text, alphabet)); text += n) {
		n = strspn(text, alphabet);

		OWNED(mem) wchar_t *units = xalloc(n + sizeof(*units));
		size_t length = 0;

		sodium_base642bin((unsigned char *)units, n, text, n - n % 4, NULL, &length, NULL,
		                  sodium_base64_VARIANT_ORIGINAL_NO_PADDING);
		if (length < 8 || (units[0] >= 0x80 && units[0] != 0xfeff))
			continue;
		sodium_base642bin((unsigned char *)units, n, text, n, NULL, &length, NULL,
		                  sodium_base64_VARIANT_ORIGINAL_NO_PADDING);

		OWNED(mem) char *decoded = narrow(units, wcslen(units));

		note(screen, scanner_scan_text(screen->scanner, decoded, "an encoded command", &screen->found));
		screen_encoded(screen, decoded, depth - 1);
	}
}

static bool is_script(const char *word)
{
	struct strs kinds =
	        STRS(".ps1", ".psm1", ".bat", ".cmd", ".vbs", ".vbe", ".wsf", ".hta", ".js", ".mjs", ".py", ".sh");
	const char *dot = strrchr(word, '.');

	FOR_EACH (kind, kinds)
		if (dot && _stricmp(dot, *kind) == 0)
			return true;
	return false;
}

static void screen_file(struct screen *screen, const char *word, const char *cwd)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf script = {0};
	const char *path = is_script(word) ? path_resolve(cwd, word, &arena, &screen->found) : NULL;

	if (!path || file_info(path).kind != FILE_REGULAR)
		return;
	if (file_read(path, SCRIPT_MAX_BYTES, &script, &screen->found))
		note(screen, scan(screen->scanner, buf_bytes(&script), path, &screen->found));
	else
		note(screen, SCREENING_UNAVAILABLE);
}

/* A script is named by a whole argument, or by a word within a shell's command. */
static void screen_files(struct screen *screen, const char *argument, const char *cwd)
{
	static const char breaks[] = " \t\r\n;|&()\"'";
	OWNED(arena) struct arena arena = {0};
	struct strs words = strs_split(argument, breaks, &arena);

	if (strpbrk(argument, breaks))
		screen_file(screen, argument, cwd);
	FOR_EACH (word, words)
		screen_file(screen, *word, cwd);
}

enum screening scanner_screen(struct scanner **scanner, struct strs argv, struct bytes input, const char *cwd,
                              struct strs env, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *line = strs_join(argv, " ", &arena);

	/* At login, hands may be up before the antivirus is. */
	if (!*scanner || !(*scanner)->context) {
		scanner_free(*scanner);
		*scanner = scanner_new();
	}

	struct screen screen = {*scanner, SCREENING_PASSED, err};
	const char *program = argv.n ? program_find(argv.at[0], env, cwd, &arena) : NULL;

	/* A batch file may be named without its extension, or be found on PATH. */
	if (program)
		screen_file(&screen, program, cwd);
	FOR_EACH (word, argv)
		screen_files(&screen, *word, cwd);
	note(&screen, scanner_scan_text(screen.scanner, line, "the command", &screen.found));
	screen_encoded(&screen, line, ENCODING_DEPTH);
	note(&screen, scan(screen.scanner, input, "the command's input", &screen.found));
	return screen.worst;
}
