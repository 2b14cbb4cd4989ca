/* Whose a process is, and whether it runs in an AppContainer. */
#include "common/os/win32.h"

#include <sddl.h>

os_handle token_of(HANDLE process, DWORD access)
{
	HANDLE token = NULL;

	return OpenProcessToken(process, access, &token) ? portable(token) : NO_HANDLE;
}

os_handle token_of_pid(int64_t pid)
{
	OWNED(handle) os_handle process = portable(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid));

	return process == NO_HANDLE ? NO_HANDLE : token_of(native(process), TOKEN_QUERY);
}

void *token_field(os_handle token, TOKEN_INFORMATION_CLASS field, struct arena *arena)
{
	DWORD size = 0;

	GetTokenInformation(native(token), field, NULL, 0, &size);

	void *value = size ? arena_alloc(arena, size) : NULL;

	return value && GetTokenInformation(native(token), field, value, size, &size) ? value : NULL;
}

const char *sid_text(PSID sid, struct arena *arena)
{
	OWNED(local) char *text = NULL;

	return sid && ConvertSidToStringSidA(sid, &text) ? arena_text(arena, text) : NULL;
}

const char *token_user(os_handle token, struct arena *arena)
{
	const TOKEN_USER *info = token_field(token, TokenUser, arena);

	return info ? sid_text(info->User.Sid, arena) : NULL;
}

const char *own_user(struct arena *arena)
{
	OWNED(handle) os_handle token = token_of(GetCurrentProcess(), TOKEN_QUERY);
	const char *user = token_user(token, arena);

	if (!user)
		die("cannot read this process's own token");
	return user;
}

static bool token_flag(os_handle token, TOKEN_INFORMATION_CLASS field)
{
	DWORD set = 0, size;

	return GetTokenInformation(native(token), field, &set, sizeof(set), &size) && set;
}

const char *token_container(os_handle token, struct arena *arena)
{
	if (!token_flag(token, TokenIsAppContainer))
		return NULL;

	const TOKEN_APPCONTAINER_INFORMATION *info = token_field(token, TokenAppContainerSid, arena);

	return (info ? sid_text(info->TokenAppContainer, arena) : NULL) ?: "an unknown AppContainer";
}

bool self_is_contained(void)
{
	OWNED(handle) os_handle token = token_of(GetCurrentProcess(), TOKEN_QUERY);

	return token_flag(token, TokenIsAppContainer);
}

bool token_is_elevated(os_handle token)
{
	return token_flag(token, TokenElevation);
}

void privilege_switch(const wchar_t *name, bool on)
{
	OWNED(handle) os_handle token = token_of(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES);
	TOKEN_PRIVILEGES wanted = {1, {{.Attributes = on ? SE_PRIVILEGE_ENABLED : 0}}};

	if (LookupPrivilegeValueW(NULL, name, &wanted.Privileges[0].Luid))
		AdjustTokenPrivileges(native(token), FALSE, &wanted, 0, NULL, NULL);
}
