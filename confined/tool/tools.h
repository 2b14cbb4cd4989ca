/* The file tools. Each runs as a confined command, so none of them checks a permission. */
#pragma once

#include "common/os/os.h"
#include "proto/messages.h"

struct work {
	const struct tool *request;
	const char *folder; /* the current one */
	const char *home;   /* may be NULL */
	const char *path;   /* the request's, resolved; `folder` if it has none */
	size_t room;        /* for text, the footer aside */
	struct arena *arena;

	struct buf text;
	const char *media_type;
	struct bytes media;
	struct bytes diff;
	const char *surroundings;
	struct named_prompt_list skills;
	struct instruction_file_list files;
};

bool tool_read(struct work *work, struct err *err);
bool tool_write(struct work *work, struct err *err);
bool tool_edit(struct work *work, struct err *err);
bool tool_grep(struct work *work, struct err *err);
bool tool_list(struct work *work, struct err *err);
bool tool_instructions(struct work *work, struct err *err);

/* A path as the model is shown it: relative if it lies in the current folder. */
const char *work_shown(const struct work *work, const char *path);

/* Fail with a likely remedy unless work->path is there; or is a regular file. */
bool work_expect_path(struct work *work, struct err *err);
bool work_expect_file(struct work *work, struct err *err);

/* Adds a line in brackets: the tool's own words, as against a file's. */
void work_remark(struct work *work, const char *fmt, ...) PRINTF(2, 3);
const char *work_size(struct work *work, int64_t size);
