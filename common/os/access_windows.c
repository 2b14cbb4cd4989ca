/* Reading access lists, and closing a folder to other users. */
#include "common/os/win32.h"

#include <aclapi.h>
#include <sddl.h>

#define SYSTEM_SID "S-1-5-18"
#define ADMINISTRATORS_SID "S-1-5-32-544"
#define CREATOR_OWNER_SID "S-1-3-0"
#define OWNER_RIGHTS_SID "S-1-3-4"
#define EXPOSING_RIGHTS \
	(FILE_READ_DATA | FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | \
	 GENERIC_READ | GENERIC_WRITE | GENERIC_ALL)

bool succeeded(DWORD status)
{
	SetLastError(status);
	return status == ERROR_SUCCESS;
}

static void add_allowance(ACL *dacl, DWORD index, struct arena *arena, struct access_list *list)
{
	struct allowance allowance = {"an entry of an unknown kind", FILE_ALL_ACCESS};
	ACCESS_ALLOWED_ACE *entry;
	BYTE kind = GetAce(dacl, index, (void **)&entry) ? entry->Header.AceType : UINT8_MAX;

	if (kind == ACCESS_DENIED_ACE_TYPE)
		return;
	if (kind == ACCESS_ALLOWED_ACE_TYPE)
		allowance = (struct allowance){sid_text(&entry->SidStart, arena) ?: allowance.sid, entry->Mask,
		                               entry->Header.AceFlags & INHERITED_ACE};
	*LIST_PUSH(arena, list->allowed) = allowance;
}

bool access_read(os_handle object, SE_OBJECT_TYPE type, struct arena *arena, struct access_list *list)
{
	OWNED(local) void *descriptor = NULL;
	PSID owner = NULL;
	ACL *dacl = NULL;
	DWORD revision;

	*list = (struct access_list){0};
	if (object == NO_HANDLE ||
	    !succeeded(GetSecurityInfo(native(object), type, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
	                               &owner, NULL, &dacl, NULL, &descriptor)) ||
	    !GetSecurityDescriptorControl(descriptor, &list->control, &revision))
		return false;
	list->owner = sid_text(owner, arena);
	if (!dacl)
		*LIST_PUSH(arena, list->allowed) = (struct allowance){"everyone", FILE_ALL_ACCESS};
	for (DWORD i = 0; dacl && i < dacl->AceCount; i++)
		add_allowance(dacl, i, arena, list);
	return true;
}

bool access_of_path(const char *path, struct arena *arena, struct access_list *list, struct err *err)
{
	OWNED(handle) os_handle file = path_open(path, READ_CONTROL, OPEN_EXISTING, 0);

	return access_read(file, SE_FILE_OBJECT, arena, list) ||
	       err_system(err, "cannot read the access list of %s", path);
}

/* The system and its administrators can take any file anyway, as root can. */
bool is_stranger(const char *sid)
{
	OWNED(arena) struct arena arena = {0};

	return !sid ||
	       !strs_has(STRS(own_user(&arena), SYSTEM_SID, ADMINISTRATORS_SID, CREATOR_OWNER_SID, OWNER_RIGHTS_SID),
	                 sid);
}

const char *access_stranger(const struct access_list *list)
{
	FOR_EACH (allowance, list->allowed)
		if ((allowance->rights & EXPOSING_RIGHTS) && is_stranger(allowance->sid))
			return allowance->sid;
	return NULL;
}

static bool close_to_others(const char *path, struct arena *arena)
{
	OWNED(mem) wchar_t *name = wide_path(path);
	OWNED(local) void *wanted = NULL;
	BOOL has, defaulted;
	ACL *dacl;

	return ConvertStringSecurityDescriptorToSecurityDescriptorA(
	               arena_format(arena, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", own_user(arena)), SDDL_REVISION_1,
	               &wanted, NULL) &&
	       GetSecurityDescriptorDacl(wanted, &has, &dacl, &defaulted) &&
	       succeeded(SetNamedSecurityInfoW(name, SE_FILE_OBJECT,
	                                       DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, NULL,
	                                       NULL, dacl, NULL));
}

/* Setting a folder's list rewrites all below it, so one that is closed already is left alone. An
 * AppContainer may change no list: its folder lies in one that hands has closed. */
bool folder_make_private(const char *path, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct access_list list;

	if (!folder_make(path, err))
		return false;
	if (file_info(path).kind != FILE_FOLDER)
		return err_set(err, ERR_DENIED, "%s is not a folder; remove it, or set WALDO_HOME", path);
	if (self_is_contained())
		return true;
	if (!access_of_path(path, &arena, &list, err))
		return false;
	if (is_stranger(list.owner))
		return err_set(err, ERR_DENIED,
		               "%s is another user's, or on a drive that has no owners; set WALDO_HOME", path);
	return ((list.control & SE_DACL_PROTECTED) && !access_stranger(&list)) || close_to_others(path, &arena) ||
	       err_system(err, "cannot make %s private", path);
}
