/* Whether a step changed instructions that later sessions obey. */
#pragma once

#include "journal/store/effects.h"

/* A bit for each of instruction_names. At the top of each root, links to other files and folders count too. */
int64_t obeyed_changed(struct effects effects, struct strs roots);
