/* Whether what a command wrote may become one of git's own files. */
#pragma once

#include "rules/guarded.h"

/* `kind` is GUARDED_SETTINGS, GUARDED_COMMONDIR or GUARDED_DOT_GIT, and `path` is where the text is
 * to be. Settings that the file at `replaced` (or NULL) has already may stay. */
bool git_file_harmless(struct guarded *guarded, enum guarded_kind kind, struct bytes text, const char *path,
                       const char *replaced);
