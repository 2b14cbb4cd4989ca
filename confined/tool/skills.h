/* The skills of a project and of its user. */
#pragma once

#include "confined/tool/tools.h"

/* Lists in work->skills those of `folders`, nearest first, and then of home. Appends the model's index of them. */
void skills_find(struct work *work, struct strs folders, size_t room, struct buf *index);
