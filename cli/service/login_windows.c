/* A value under the user's Run key; and what else waldo adds to Windows, which an uninstall takes back. */
#include "common/os/win32.h"

#include "cli/core/firewall_windows.h"
#include "cli/records/enable.h"
#include "cli/service/login.h"

#define RUN_KEY "Software\\Microsoft\\Windows\\CurrentVersion\\Run"

struct login_entry login_find(UNUSED struct cli *cli)
{
	if (RegGetValueW(HKEY_CURRENT_USER, L"" RUN_KEY, L"waldo", RRF_RT_REG_SZ, NULL, NULL, NULL) != ERROR_SUCCESS)
		return (struct login_entry){0};
	return (struct login_entry){"registry", "HKCU\\" RUN_KEY};
}

bool login_install(struct cli *cli, struct err *err)
{
	const char *program = backslashed(paths_program(&cli->paths, "waldow", &cli->arena), &cli->arena);
	OWNED(mem) wchar_t *value = wide(arena_format(&cli->arena, "\"%s\" start", program));

	if (cli_has(cli, "firewall") && !firewall_add(cli, err))
		return false;
	return succeeded((DWORD)RegSetKeyValueW(HKEY_CURRENT_USER, L"" RUN_KEY, L"waldo", REG_SZ, value,
	                                        (DWORD)((wcslen(value) + 1) * sizeof(*value)))) ||
	       err_system(err, "cannot write the Run entry");
}

/* A part that fails does not keep the others in place. */
bool login_uninstall(struct cli *cli, struct err *err)
{
	bool removed = succeeded((DWORD)RegDeleteKeyValueW(HKEY_CURRENT_USER, L"" RUN_KEY, L"waldo")) ||
	               GetLastError() == ERROR_FILE_NOT_FOUND || err_system(err, "cannot remove the Run entry");

	removed &= container_tool(cli, "withdraw", err);
	return firewall_remove(cli, err) && removed;
}
