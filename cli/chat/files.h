/* The workspace's files and folders, less what git ignores and what a build makes again. They are gathered a little at
 * a time, the shallow ones first, so that typing never waits. No program is run. */
#pragma once

#include "common/os/loop.h"

/* Set the first members and zero the rest. */
struct files {
	struct loop *loop;
	loop_fn *grown;
	void *arg;

	struct gathering *gathering;
};

/* Those that are known so far, relative to the workspace; a folder ends with a slash. They live until the next call. */
struct strs files_list(struct files *files, const char *workspace);

/* Whether a name can be put in the editor as it is. */
bool files_can_show(const char *name);

/* The next files_list looks again. */
void files_release(struct files *files);
