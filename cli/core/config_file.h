/* Changing the config file and nothing else in it: comments, order and line ends stay. */
#pragma once

#include "common/os/paths.h"
#include "common/settings/settings.h"

/* A NULL value removes the setting. */
struct config_change {
	const char *name, *value;
};

/* Appends `text`, which has no BOM, with the change made. The value is written as it is. Pure. */
void config_edit(const char *text, struct config_change change, struct buf *out);

/* Makes all of the changes or none. A value gets quotes if it needs them, and the file keeps its encoding. */
bool config_save(const struct paths *paths, const struct config_change *changes, size_t n, struct err *err);
