/* What a colleague would see at a glance: the date, the branch and what has changed. */
#pragma once

#include "confined/tool/tools.h"

const char *surroundings_of(struct work *work);
