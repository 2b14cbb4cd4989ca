/* The files that later sessions obey. A set of them has a bit for each name in the shipped list. */
#pragma once

#include "proto/messages.h"

struct strs instruction_names(struct arena *arena);

/* What to tell the user; NULL if none of them changed. */
const char *instructions_warning(const struct changes *changes, struct arena *arena);
