/* Settings as people type them: values, and the lines of the config file. */
#pragma once

#include "common/settings/settings.h"

#define CONFIG_MAX_BYTES MIB

/* Without the spaces, or the quotes, that people put around a value. Curly quotes count. */
const char *value_trimmed(struct bytes text, struct arena *arena);

/* For a COUNT or a SIZE. */
bool value_number(const struct setting *setting, const char *text, int64_t *number, struct err *err);

/* What follows a line's `=`, up to its comment: a # or ; after a space, and outside quotes. Spaces are left off both
 * ends. */
struct bytes value_in_line(const char *after_sign);

/* A value as a line must have it, which may take quotes. NULL if no line can. */
const char *value_spelled(const char *value, struct arena *arena);

/* Passes spaces, tabs and no-break spaces. */
const char *past_blanks(const char *text);

/* Sets what the contents of a config file say. `file` is for errors. */
bool settings_read(struct settings *settings, struct bytes contents, const char *file, struct arena *arena,
                   struct err *err);
