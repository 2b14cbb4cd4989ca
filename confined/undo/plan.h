/* What it takes to put a span's files back, given what is on disk now. Planning changes no file. */
#pragma once

#include "confined/undo/actor.h"
#include "confined/undo/span.h"
#include "proto/conn.h"

enum act { ACT_STAY, ACT_REMOVE, ACT_MOVE_BACK, ACT_RESTORE };

/* Entries that come back together or not at all. */
struct bundle {
	const char *why; /* for those that stay because another does */
	enum obstacle_kind obstacle;
	bool firm, held;
	int told;                 /* of a folder's, one is enough to name */
	bool indivisible, chosen; /* to name one is to name them all; and one was named */
	bool grows;               /* restoring them takes space */
};

/* One for each node of the tree. */
struct intent {
	enum act act;
	bool rewrite; /* its first contents go back in */
	bool restyle; /* and its attributes */
	bool retime;  /* a folder's time alone */
	bool forced;  /* somebody's later work goes, and must be saved first */
	bool held;    /* it would have changed, but must not */
	bool merged;  /* somebody's later edit stays in it */
	bool failed;
	struct bundle *bundle;

	bool on_the_way;     /* a missing folder that returns only because something in it does */
	bool holds_precious; /* and not all of that is rebuildable */

	const struct saved *contents; /* for a file that is restored or rewritten */
	const struct fs_state *style; /* its attributes, if those are not the object's own first ones */
	const char *path, *old_path;  /* as the log has them */
	struct fs_state live;
	bool blind; /* `live` could not be read */

	/* Why it cannot simply be put back. */
	const char *why, *where;
	enum obstacle_kind obstacle;
	bool firm;   /* force does not help */
	bool edited; /* it is only that somebody edited it after a step, so a merge may do */
	bool shared; /* somebody else wrote it, or could, while a step ran */
};

struct nodes {
	struct node **at;
	size_t n;
};

struct undo_plan {
	struct span *span;
	struct strs paths; /* only these, unless there are none */
	struct strs done;  /* paths that an earlier undo took back, and that may have moved on since */
	bool force, keep_times;
	bool resumed;       /* the span ends with an undo of the rest that did not finish */
	struct conn *hands; /* can tell which process has a file open */

	int writers_named;
	struct intent *intents;
	struct cursor live;
	bool whole;  /* nothing is held or left out */
	bool buried; /* the span moved a folder of the user's into a rebuildable one */
};

/* Set all up to `hands`. Corrects the span's tree to what it finds. */
void plan_make(struct undo_plan *plan);
void plan_release(struct undo_plan *plan);

/* Carries it out. Goes on past a file that fails, and adds it to the report's obstacles. */
void plan_apply(struct undo_plan *plan, struct actor *actor, struct arena *arena, struct undo_report *report);
void times_renew(struct undo_plan *plan, struct actor *actor); /* the last part of that */

/* The obstacles; and the files that change, with their counts, which leave out any that have failed. */
void plan_report_obstacles(const struct undo_plan *plan, struct arena *arena, struct undo_report *report);
void plan_report_files(const struct undo_plan *plan, struct arena *arena, struct undo_report *report);
void report_obstacle(struct undo_report *report, struct arena *arena, struct obstacle obstacle);

/* The stages of planning, in order, each in a file of its own. */
void plan_survey(struct undo_plan *plan);      /* what each node would need, and what is in its way */
void plan_find_others(struct undo_plan *plan); /* who else wrote a file during a step, or is writing it */
void plan_bundle(struct undo_plan *plan);      /* databases and repositories */
void plan_merge(struct undo_plan *plan);       /* later edits that need not be in the way */

/* And for a disk that is nearly full. */
void plan_fit_bundles(struct undo_plan *plan);
void plan_fit_replaced(struct undo_plan *plan);

/* Keeps the node as it is. False if it would have stayed anyway. */
bool plan_hold(struct undo_plan *plan, const struct node *node);

/* With no record of how a step left it, only the clock can tell whether a file has been changed since. */
bool plan_is_older_than_end(const struct undo_plan *plan, const struct object *object, const struct fs_state *live);

/* Whether a folder holds something that the span has no record of, and that changed after `ended`. */
enum newer { NEWER_ANYTHING, NEWER_GIT_STATE /* any file but an object */ };
bool plan_holds_newer(struct undo_plan *plan, const struct node *node, const char *path, int64_t ended,
                      enum newer what);

/* Makes it a firm conflict if a process has the file open for writing. */
bool plan_check_writer(struct undo_plan *plan, struct intent *intent, const char *path);

/* Whether the step changed a side file of this one, as of a database. */
bool plan_changed_side_file(const struct undo_plan *plan, const struct node *node);

/* Whether the request names it, and no earlier one took it back. */
bool plan_wants(const struct undo_plan *plan, const struct intent *intent);

/* Whether the file itself is in the journal, and may be moved out. */
bool plan_may_take(const struct undo_plan *plan, const struct saved *saved);

/* The disk space that carrying it out takes. */
int64_t plan_room(const struct undo_plan *plan);

/* For a span whose logs are damaged: obstructs what they no longer prove. */
void plan_doubt(struct undo_plan *plan);

/* The first reason stands, unless a later one is of a kind that force cannot overrule. */
void intent_obstruct(struct intent *intent, enum obstacle_kind kind, const char *why, bool firm);
bool intent_acts(const struct intent *intent);

/* Where it is, or was. */
static inline const char *intent_place(const struct intent *intent)
{
	return intent->path ? intent->path : intent->old_path;
}

static inline struct intent *intent_of(const struct undo_plan *plan, const struct node *node)
{
	return &plan->intents[node->index];
}

/* The nodes, parents first: by where they are, or by where they were. */
struct nodes nodes_by_depth(const struct tree *tree, bool old, struct arena *arena);
