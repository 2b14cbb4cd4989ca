/* A tree's net effect, path by path, as people and patches see it. Pure. */
#pragma once

#include "journal/store/tree.h"
#include "proto/messages.h"

struct effect {
	struct file_effect file;
	const struct node *before, *after; /* NULL where there was, or is, nothing */
	bool implied;                      /* a folder that came or went with something in it */
};

struct effects {
	struct effect *at;
	size_t n;
};

/* Whether one that was there before has other contents or attributes, or has had. */
bool object_differs(const struct object *object);

struct effects effects_of(const struct tree *tree, struct arena *arena);
void effects_sort(struct effects effects);

/* Sets the step's added, changed, removed and rebuildable. */
void effects_count(struct effects effects, struct step_info *step);

/* The deepest path that all of them are at or below; NULL if there is none. */
const char *effects_reach(struct effects effects, struct arena *arena);

/* Whether it concerns any of `paths`, or something below one. No paths at all means every path. */
bool effect_within(const struct effect *effect, struct strs paths);
bool path_chosen(const char *path, struct strs paths);

/* Whether it is the move of a folder that one of `paths` lies in, before or after. */
bool effect_carries(const struct effect *effect, struct strs paths);

bool effect_is_gits(const struct effect *effect); /* in a .git folder */

/* For a report, copies up to `max` of those that concern or carry `paths`, with git's own and rebuildable ones last.
 * Returns how many more there are. */
int64_t effects_list(struct effects effects, struct strs paths, size_t max, struct arena *arena,
                     struct file_effect_list *files);
