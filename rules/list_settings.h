/* The settings that add paths to the shipped lists. */
#pragma once

#include "common/settings/settings.h"

/* Fails on an entry that would name nothing, such as a pattern or an unset variable, and says what to write instead. */
bool list_settings_check(const struct settings *settings, const char *home, struct strs env, struct err *err);
