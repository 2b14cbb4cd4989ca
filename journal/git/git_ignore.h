/* What one of git's ignore files says of a folder by its name. Pure. */
#pragma once

#include "common/base.h"

enum ignoring { IGNORES_NOTHING, IGNORES_FOLDER, IGNORES_CONTENTS };

/* `rest` is the folder's path from that of the file, and `so_far` what the files above it have said. */
enum ignoring git_ignore_apply(struct bytes text, const char *rest, enum ignoring so_far);
