/* Git's files that are judged by their contents. No command ever holds one open for writing, or it
 * could add to the file after the judgement. */
#pragma once

#include "rules/guarded.h"

enum { MAX_STAGED = 16 };

struct staged {
	enum guarded_kind kind;
	char *path;
	int real, draft;
	int64_t judged_size;
	bool harmless;
	char *former; /* what it held, if it existed */
	char *copied; /* what `real` holds */
};

struct stage {
	struct guarded *guarded;
	struct arena *arena;
	struct staged at[MAX_STAGED];
	size_t n;
	struct strs refused;
	int64_t adopted; /* how many files have been replaced by copies */
};

/* Takes the open file `real`, and returns a draft in memory for the command to write; or -1.
 * `former` is what the file held, or NULL if it is new. For a kind that is not judged by its contents, only that is
 * harmless. */
int stage_add(struct stage *stage, enum guarded_kind kind, const char *path, const char *former, int real);

/* Copies each draft that has grown, and is harmless, to its file. */
void stage_update(struct stage *stage);

/* The same for the last time; a file whose draft is not harmless is put back as it was, and
 * joins `refused`. */
void stage_finish(struct stage *stage);

/* Judges the file at `source`, which is about to become `path`. If it is harmless, puts a copy in
 * its place, so that earlier descriptors and hard links no longer reach it. */
bool stage_adopt(struct stage *stage, enum guarded_kind kind, const char *source, const char *path,
                 const char *replaced);
