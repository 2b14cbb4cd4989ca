/* Tab: completes an @path, or a /command. */
#pragma once

#include "cli/terminal/editor.h"

/* Completes as far as all matches agree. If there are several, appends them to `choices` as one line. */
void complete(struct editor *editor, const char *workspace, const char *home, struct strs commands,
              struct buf *choices);
