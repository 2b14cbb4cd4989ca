/* Git's configuration files, read as git reads them. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"

#define GIT_CONFIG_MAX_BYTES MIB

struct git_setting {
	const char *name;  /* section.subsection.key; the section and the key are in lower case */
	const char *value; /* "true" for a key that stands alone */
};

struct git_config {
	struct git_setting *at;
	size_t n;
	bool too_large; /* git reads more of it than is here */
};

/* Fails on all that git would, on a NUL, and on too much; `config` then has the settings before the fault. */
bool git_config_parse(struct bytes text, struct arena *arena, struct git_config *config);

/* Empty if the file cannot be read. */
struct git_config git_config_load(const char *path, struct arena *arena);
void git_config_write(struct git_config config, struct buf *out);

bool git_setting_includes(const struct git_setting *setting);

/* A setting's value as a path, where a relative one starts at `base`. */
const char *git_setting_path(const struct git_setting *setting, const char *base, const char *home,
                             struct arena *arena);
