/* Whether waldo's own files are closed to other users. */
#pragma once

#include "common/os/os.h"

/* One that is missing passes. The error says who else has access. */
bool exposure_check(const char *path, struct err *err);
