/* AppContainer profiles. Wine lacks these calls, and a direct one would abort, so they are looked up. */
#include "hands/windows/windows.h"

typedef HRESULT WINAPI create_fn(PCWSTR, PCWSTR, PCWSTR, PSID_AND_ATTRIBUTES, DWORD, PSID *);
typedef HRESULT WINAPI derive_fn(PCWSTR, PSID *);
typedef HRESULT WINAPI delete_fn(PCWSTR);

const char *profile_create(const char *name, struct arena *arena, struct err *err)
{
	create_fn *create = system_function(L"userenv.dll", "CreateAppContainerProfile");
	derive_fn *derive = system_function(L"userenv.dll", "DeriveAppContainerSidFromAppContainerName");
	OWNED(mem) wchar_t *moniker = wide(name);
	PSID sid = NULL;

	if (!create || !derive) {
		err_set(err, ERR_UNAVAILABLE, "this system has no AppContainers, which take Windows 10 or later");
		return NULL;
	}

	HRESULT result = create(moniker, L"waldo", L"A sandbox of waldo's", NULL, 0, &sid);

	if (result == HRESULT_FROM_WIN32(ERROR_ALREADY_EXISTS))
		result = derive(moniker, &sid);
	if (FAILED(result)) {
		SetLastError((DWORD)result);
		err_system(err, "cannot create the AppContainer profile %s", name);
		return NULL;
	}

	const char *text = sid_text(sid, arena);

	if (!text)
		err_system(err, "cannot read the SID of %s", name);
	FreeSid(sid);
	return text;
}

/* Deleting one that is not there succeeds. */
bool profile_delete(const char *name, struct err *err)
{
	delete_fn *discard = system_function(L"userenv.dll", "DeleteAppContainerProfile");
	OWNED(mem) wchar_t *moniker = wide(name);
	HRESULT result = discard ? discard(moniker) : S_OK;

	SetLastError((DWORD)result);
	return SUCCEEDED(result) || err_system(err, "cannot remove the AppContainer profile %s", name);
}
