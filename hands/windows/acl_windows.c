/* One SID's entry in one file's access list. Windows passes it down to all that a folder holds. */
#include "hands/windows/windows.h"

#include <aclapi.h>
#include <sddl.h>

/* Never WRITE_DAC or WRITE_OWNER, with which a command could widen its own rights; nor
 * FILE_DELETE_CHILD, which would reach children that inherit nothing. */
static const DWORD rights[] = {
        [ACCESS_LIST] = FILE_GENERIC_READ | FILE_TRAVERSE,
        [ACCESS_READ] = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE,
        [ACCESS_WRITE] = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE | FILE_GENERIC_WRITE | DELETE,
};

/* SetSecurityInfo visits the whole tree, even for an entry that nothing inherits. */
static bool set_alone(os_handle file, ACL *dacl, SECURITY_DESCRIPTOR_CONTROL control)
{
	SECURITY_DESCRIPTOR_CONTROL kept = (control & (SE_DACL_PROTECTED | SE_DACL_AUTO_INHERITED)) |
	                                   (control & SE_DACL_AUTO_INHERITED ? SE_DACL_AUTO_INHERIT_REQ : 0);
	SECURITY_DESCRIPTOR descriptor;

	return InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) &&
	       SetSecurityDescriptorDacl(&descriptor, TRUE, dacl, FALSE) &&
	       SetSecurityDescriptorControl(&descriptor, kept, kept) &&
	       SetKernelObjectSecurity(native(file), DACL_SECURITY_INFORMATION, &descriptor);
}

/* A folder that inherits nothing must stay so. */
static bool set_with_tree(os_handle file, ACL *dacl, SECURITY_DESCRIPTOR_CONTROL control)
{
	return succeeded(SetSecurityInfo(
	        native(file), SE_FILE_OBJECT,
	        DACL_SECURITY_INFORMATION | (control & SE_DACL_PROTECTED ? PROTECTED_DACL_SECURITY_INFORMATION : 0),
	        NULL, NULL, dacl, NULL));
}

static bool rewrite(os_handle file, const char *sid, enum access access, ACCESS_MODE mode)
{
	OWNED(local) void *trustee = NULL, *descriptor = NULL;
	OWNED(local) ACL *changed = NULL;
	SECURITY_DESCRIPTOR_CONTROL control;
	ACL *present = NULL;
	DWORD revision;

	if (!ConvertStringSidToSidA(sid, &trustee) ||
	    !succeeded(GetSecurityInfo(native(file), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, &present,
	                               NULL, &descriptor)) ||
	    !GetSecurityDescriptorControl(descriptor, &control, &revision))
		return false;

	/* With no list at all, as on FAT, a list of our one entry would lock the user out. */
	if (!present)
		return succeeded(ERROR_NOT_SUPPORTED);

	EXPLICIT_ACCESS_W entry = {rights[access],
	                           mode,
	                           access == ACCESS_LIST ? NO_INHERITANCE : SUB_CONTAINERS_AND_OBJECTS_INHERIT,
	                           {.TrusteeForm = TRUSTEE_IS_SID, .ptstrName = trustee}};

	return succeeded(SetEntriesInAclW(1, &entry, present, &changed)) &&
	       (access == ACCESS_LIST ? set_alone : set_with_tree)(file, changed, control);
}

static os_handle open_to_change(const char *path)
{
	return path_open(path, READ_CONTROL | WRITE_DAC | FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
}

static bool names(const struct access_list *list, const char *sid)
{
	FOR_EACH (allowance, list->allowed)
		if (!allowance->inherited && str_eq(allowance->sid, sid))
			return true;
	return false;
}

bool acl_has(const char *path, const char *sid)
{
	OWNED(arena) struct arena arena = {0};
	struct access_list list;

	return access_of_path(path, &arena, &list, IGNORED) && names(&list, sid);
}

bool acl_grant(const char *path, const char *sid, enum access access, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle file = open_to_change(path);

	if (file == NO_HANDLE)
		return err_system(err, "cannot change who may use %s", path);

	/* A junction may have been put in the way since policy resolved the path. */
	const char *reached = path_of_handle(file, &arena);

	if (!(reached && path_within(reached, path) && path_within(path, reached)))
		return err_set(err, ERR_CONFLICT, "%s now leads somewhere else", path);
	return rewrite(file, sid, access, SET_ACCESS) || err_system(err, "cannot change who may use %s", path);
}

/* Whatever has since taken the name has no such entry, and so is not touched. */
bool acl_revoke(const char *path, const char *sid, enum access access, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct access_list list;

	if (!access_of_path(path, &arena, &list, err))
		return err->code == ERR_NOT_FOUND;
	if (!names(&list, sid))
		return true;

	OWNED(handle) os_handle file = open_to_change(path);

	return (file != NO_HANDLE && rewrite(file, sid, access, REVOKE_ACCESS)) ||
	       err_system(err, "cannot change who may use %s", path);
}
