/* A stand-in for amsi.dll. It detects one word, and fails on another, in UTF-8 or UTF-16. */
#include <stdbool.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)
#define RESULT_NOT_DETECTED 1
#define RESULT_DETECTED 32768

EXPORT HRESULT WINAPI AmsiInitialize(const wchar_t *name, void **context);
EXPORT HRESULT WINAPI AmsiScanBuffer(void *context, const char *content, ULONG n, const wchar_t *name, void *session,
                                     int *result);

static bool holds(const char *content, size_t n, const void *word, size_t size)
{
	for (size_t at = 0; at + size <= n; at++)
		if (memcmp(content + at, word, size) == 0)
			return true;
	return false;
}

#define HOLDS(word) (holds(content, n, word, sizeof(word) - 1) || holds(content, n, L##word, sizeof(L##word) - 2))

HRESULT WINAPI AmsiInitialize(const wchar_t *name, void **context)
{
	static int state;

	*context = &state;
	return name ? S_OK : E_INVALIDARG;
}

HRESULT WINAPI AmsiScanBuffer(void *context, const char *content, ULONG n, const wchar_t *name, void *session,
                              int *result)
{
	if (!context || !name || session || !n)
		return E_INVALIDARG;
	*result = HOLDS("stand-in-threat") ? RESULT_DETECTED : RESULT_NOT_DETECTED;
	return HOLDS("stand-in-outage") ? E_FAIL : S_OK;
}
