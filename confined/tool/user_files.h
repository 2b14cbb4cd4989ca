/* What the tools need of the OS beyond common/os/file.h, whose new files are private: a user's
 * files get the permissions that any program would give them. */
#pragma once

#include "common/os/file.h"

/* Makes a write past the limit on file size fail, rather than end the process halfway. */
void fs_init(void);
const char *fs_home(void); /* may be NULL */

/* For reading and writing. With `create` the file must not exist yet; without, it must. */
bool fs_open_to_change(const char *path, bool create, os_handle *file, struct err *err);
bool fs_make_folder(const char *path, struct err *err);
