/* The images that a prompt names: by an @path, or by a whole path or file:// address, as dragging a file in writes it.
 */
#pragma once

#include "proto/messages.h"

/* The files, resolved. A command can make a link, so one counts only if it leads into the workspace. */
struct strs attach_find(const char *prompt, const char *workspace, const char *home, struct arena *arena);

/* ERR_LIMIT if they are too many or too large. */
bool attach_read(struct strs paths, struct arena *arena, struct image_list *images, struct err *err);
