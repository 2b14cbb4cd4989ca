/* Changing the config file and nothing else in it: comments, order and line ends stay. */
#pragma once

#include "common/os/paths.h"
#include "common/settings/settings.h"

/* A NULL value removes the setting. */
struct config_change {
	const char *name, *value;
};

/* Appends `text` with the change made. Pure. */
void config_edit(const char *text, struct config_change change, struct buf *out);

/* Makes all of the changes or none. A value is refused unless it would be read back as it was given. */
bool config_save(const struct paths *paths, const struct config_change *changes, size_t n, struct err *err);
