/* Win32 opens only by whole path, following each junction on the way. The NT calls beneath it open
 * one name in a folder that is open already, so no junction can be slipped in. */
#pragma once

#include "common/os/win32.h"

#include <winternl.h>

#include "journal/fs/fs.h"

/* Leaves the reason for a failure in GetLastError, as do the rest. */
bool nt_succeeded(NTSTATUS status);

/* nt_open opens a reparse point itself, and nt_open_sharing, unless told otherwise, what it stands for. */
os_handle nt_open(struct spot spot, ACCESS_MASK access, ULONG disposition, ULONG options);
os_handle nt_open_sharing(struct spot spot, ACCESS_MASK access, ULONG sharing, ULONG disposition, ULONG options);

/* Whether the folder lists the entry under this very name, and not in another case or as its short name. */
bool nt_is_true_name(struct spot spot);

/* Appends the names in an open folder; with `only`, just the one that answers to that name. */
bool nt_list(os_handle folder, const char *only, struct arena *arena, struct strs *names);

/* FileRenameInformation or FileLinkInformation. Replaces nothing. */
bool nt_give_name(os_handle file, struct spot to, FILE_INFORMATION_CLASS how);

bool nt_change_attributes(os_handle file, DWORD mask, DWORD wanted);

/* Around a call that the attribute would refuse. The second leaves that call's error in GetLastError. */
bool nt_lift_read_only(os_handle file, DWORD *lifted);
void nt_restore_read_only(os_handle file, DWORD lifted);

/* fs_links_windows.c. The target's text says which kind of link it is; NULL for a kind that cannot be remade. */
const char *link_read(os_handle link, struct arena *arena);
bool link_make(struct spot spot, const char *target);
