/* What it takes to put a span's files back, given what is on disk now. Planning changes no file. */
#pragma once

#include "hands/journal/effects.h"
#include "hands/journal/span.h"

enum act { ACT_STAY, ACT_REMOVE, ACT_MOVE_BACK, ACT_RESTORE };

/* One for each node of the tree. */
struct intent {
	enum act act;
	bool rewrite; /* its first contents go back in */
	bool restyle; /* and its attributes */
	bool retime;  /* a folder's time alone */
	bool forced;  /* somebody's later work goes, and must be saved first */
	bool held;    /* it would have changed, but must not */

	bool on_the_way;     /* a missing folder that returns only because something in it does */
	bool holds_precious; /* and not all of that is rebuildable */

	const struct record *contents; /* for a file that is restored or rewritten */
	const char *path, *old_path;   /* as the log has them */
	struct fs_state live;
	bool blind; /* `live` could not be read */

	/* Why it cannot simply be put back. */
	const char *why, *where;
	enum obstacle_kind obstacle;
	bool firm; /* force does not help */
};

struct nodes {
	struct node **at;
	size_t n;
};

struct undo_plan {
	struct span *span;
	struct strs paths; /* only these, unless there are none */
	struct strs done;  /* paths that an earlier undo took back, and that may have moved on since */
	bool force;

	struct effects effects;
	struct intent *intents;
	struct cursor live;
	bool whole;  /* nothing is held or left out */
	bool buried; /* the span moved a folder of the user's into a rebuildable one */
};

/* Set the first four. Corrects the span's tree to what it finds. */
void plan_make(struct undo_plan *plan);
void plan_release(struct undo_plan *plan);

/* Fills in the files, the counts and the obstacles. */
void plan_report(const struct undo_plan *plan, struct arena *arena, struct undo_report *report);
void report_obstacle(struct undo_report *report, struct arena *arena, struct obstacle obstacle);

/* The first half of planning: what each node would need, and what is in its way. */
void plan_survey(struct undo_plan *plan);

/* For a span whose logs are damaged: obstructs what they no longer prove. */
void plan_doubt(struct undo_plan *plan);

/* The first reason stands, unless a later one is of a kind that force cannot overrule. */
void intent_obstruct(struct intent *intent, enum obstacle_kind kind, const char *why, bool firm);
bool intent_acts(const struct intent *intent);

static inline struct intent *intent_of(const struct undo_plan *plan, const struct node *node)
{
	return &plan->intents[node->index];
}

/* The nodes, parents first: by where they are, or by where they were. */
struct nodes nodes_by_depth(const struct tree *tree, bool old, struct arena *arena);
