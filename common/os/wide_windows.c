/* UTF-8 to UTF-16 and back. Windows' own converters turn a lone surrogate into U+FFFD, after which
 * two files' names would be one; so each is carried as the three bytes that UTF-8 would give it. */
#include "common/os/win32.h"

#include "common/os/paths.h"

static bool is_carried_surrogate(const char *text)
{
	const unsigned char *at = (const unsigned char *)text;

	return at[0] == 0xed && (at[1] & 0xe0) == 0xa0 && (at[2] & 0xc0) == 0x80;
}

wchar_t *wide(const char *text)
{
	size_t room = strlen(text) + 1;
	wchar_t *out = xalloc(room * sizeof(*out)), *at = out;

	while (*text) {
		int run = 0;

		while (text[run] && !is_carried_surrogate(text + run))
			run++;
		if (run)
			at += MultiByteToWideChar(CP_UTF8, 0, text, run, at, run);
		text += run;
		if (*text) {
			*at++ = (wchar_t)(0xd000 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f));
			text += 3;
		}
	}
	return out;
}

char *narrow(const wchar_t *text, size_t n)
{
	char *out = xalloc(3 * n + 1), *at = out;

	for (size_t i = 0; i < n; i++) {
		int units = i + 1 < n && IS_SURROGATE_PAIR(text[i], text[i + 1]) ? 2 : 1;

		if (text[i] < 0x80) {
			*at++ = (char)text[i];
		} else if (units == 1 && (IS_HIGH_SURROGATE(text[i]) || IS_LOW_SURROGATE(text[i]))) {
			*at++ = '\xed';
			*at++ = (char)(0x80 | (text[i] >> 6 & 0x3f));
			*at++ = (char)(0x80 | (text[i] & 0x3f));
		} else {
			at += WideCharToMultiByte(CP_UTF8, 0, text + i, units, at, 3 * units, NULL, NULL);
			i += (size_t)units - 1;
		}
	}
	return out;
}

char *narrowed(const wchar_t *text, struct arena *arena)
{
	OWNED(mem) char *converted = narrow(text, wcslen(text));

	return arena_text(arena, converted);
}

char *backslashed(const char *path, struct arena *arena)
{
	char *copy = arena_text(arena, path);

	for (char *c = copy; (c = strchr(c, '/'));)
		*c = '\\';
	return copy;
}

/* Nothing tidies a path in the \\?\ form: there an empty name, "." or ".." is an error. */
static void add_tidied(struct buf *out, const char *names, int fixed)
{
	size_t floor = out->n;

	for (size_t n; *(names += strspn(names, "\\")); names += n) {
		n = strcspn(names, "\\");
		if (n > 2 || strspn(names, ".") < n)
			buf_printf(out, "\\%.*s", (int)n, names);
		else if (n == 2 && out->n > floor)
			buf_truncate(out, (size_t)(strrchr(out->at, '\\') - out->at));
		if (fixed-- > 0)
			floor = out->n;
	}
	if (out->n == floor)
		buf_puts(out, "\\");
}

/* Only a relative path is left to Windows, which would also drop a name's final dots and spaces. */
static const char *absolute(const char *path, struct arena *arena)
{
	if (path_is_absolute(path))
		return path;

	OWNED(mem) wchar_t *given = wide(path);
	DWORD room = GetFullPathNameW(given, 0, NULL, NULL);
	OWNED(mem) wchar_t *full = xalloc((room + 1) * sizeof(*full));

	return GetFullPathNameW(given, room, full, NULL) < room ? narrowed(full, arena) : "";
}

wchar_t *wide_path(const char *path)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf out = {0};
	const char *full = backslashed(absolute(path, &arena), &arena);

	if (!path_is_absolute(full) || str_starts(full, "\\\\?\\") || str_starts(full, "\\\\.\\"))
		return wide(full);

	bool is_share = full[0] == '\\';

	buf_printf(&out, is_share ? "\\\\?\\UNC" : "\\\\?\\%.2s", full);
	add_tidied(&out, full + 2, is_share ? 2 : 0);
	return wide(out.at);
}
