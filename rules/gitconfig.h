/* Git's configuration files, read as git reads them. */
#pragma once

#include "proto/messages.h"

#define GIT_CONFIG_MAX_BYTES MIB
#define GIT_POINTER_MAX_BYTES 8192

struct git_config {
	struct git_setting *at;
	size_t n;
	bool too_large; /* git reads more of it than is here */
};

/* Fails on all that git would, on a NUL, and on too much; `config` then has the settings before the fault. */
bool git_config_parse(struct bytes text, struct arena *arena, struct git_config *config);

/* Where a .git or commondir file's text leads from `folder`, not yet resolved; NULL if nowhere. */
const char *git_pointer(struct bytes text, const char *prefix, const char *folder, struct arena *arena);

/* Either kind: given a `pointer`, which is the prefix of such a file, its one setting has the path. */
bool git_file_parse(struct bytes text, const char *pointer, struct arena *arena, struct git_config *config);

/* Empty if the file cannot be read. git_file_load parses it in this process, and takes no `arg`. */
typedef struct git_config git_load_fn(void *arg, const char *path, const char *pointer, struct arena *arena);
git_load_fn git_file_load;

void git_config_write(struct git_config config, struct buf *out);

bool git_setting_includes(const struct git_setting *setting);

/* A setting's value as a path, where a relative one starts at `base`. */
const char *git_setting_path(const struct git_setting *setting, const char *base, const char *home,
                             struct arena *arena);
