/* The net effect of a run of records: for each entry that they mention, where it was, where it is,
 * and what it held. Pure. A folder that moves takes what is below it along, at no cost. */
#pragma once

#include "journal/fs/table.h"
#include "journal/store/record.h"

/* Some of the records of one object, the latest first. */
struct mention {
	const struct record *record;
	const struct mention *earlier;
	const struct node *name; /* of a writer: the one by which it came to the file */
};

/* A file, folder or link, whatever names it has. */
struct object {
	const struct record *first; /* its state before; NULL if the records made it */
	const struct record *made;  /* the one that did */
	const struct record *last;  /* the latest that mentions it */
	const struct record *after; /* how it was left; NULL if that is not known */
	const struct record *copy;  /* holds its first contents, or those from which `partials` lead back to them */
	const struct record *link;  /* holds the file itself */
	struct bytes xattrs;        /* before */

	/* A step that ran alongside changed it later, and saw this first. */
	const struct record *overtaken;

	const struct mention *partials; /* writes that saved only an end, each from further back than the last */
	const struct mention *lefts;    /* afters that saved contents, with no unsaved change between them */
	const struct mention *tallies;  /* and afters that found another writer */
	const struct object *previous;  /* the one that was removed from a name that this one took */
	const struct mention *writers;  /* writes and creations whose steps may still have it open */
	const struct node *origin;      /* the name that the first of those had before the records, if any */
	const struct record *known;     /* the latest that saw contents which no step has written since */

	bool retimed;           /* a step may be setting its time, and logs only the first time */
	bool removed;           /* one of its names was */
	bool altered;           /* some step left other contents in it */
	bool written, restyled; /* its contents, or its attributes, may differ */
	bool lost;              /* it was written with no copy kept */
	bool contested;         /* somebody else changed it between two of the records */
	bool precious;          /* some change to it was outside the rebuildable folders */
};

/* A name. It is in a folder now unless `parent` is NULL, and was in one before unless `old_parent` is. */
struct node {
	struct node *parent, *old_parent;
	const char *name, *old_name;
	struct object *object; /* NULL for a folder that only lies on the way */
	bool touched;          /* itself made, changed, moved or removed */
	size_t index;
	struct node *next_gone; /* another removed name of the same file */
};

struct tree {
	struct arena arena;
	struct {
		struct node **at;
		size_t n;
	} nodes;
	struct node top; /* above the root, or the drives */
	struct table by_name, by_old_name, objects;
	struct table gone;      /* by identity: the node that was removed last */
	struct table vacated;   /* by name, and by identity: the node that was removed last */
	struct table opened;    /* by a record's number and path: the file that tallies speak of */
	struct table last_seqs; /* by step; may be set beforehand, for steps that ran side by side */
	struct table held_on;   /* by a record's number: what it opened was still open when another step moved it */
	struct table old_times; /* by the size and time that an undo gave to a version */
	struct table aliases;   /* from the ID of an entry that an undo made, to the one that it stands for */
};

static inline int64_t node_key(const struct node *node)
{
	return (int64_t)(intptr_t)node;
}

/* The records are borrowed, and come in order. A witness belongs to a step that is not being folded. */
void tree_add(struct tree *tree, const struct record *record);
void tree_witness(struct tree *tree, const struct record *record);
void tree_alias(struct tree *tree, const struct record *record); /* takes in only what must be known ahead */
void tree_release(struct tree *tree);

/* The same for an entry and for all that undo made in its stead. */
int64_t tree_identity(const struct tree *tree, int64_t id);

/* Kind, link target, size and time, where the time that an undo gave to a version stands for its old one. */
bool tree_same_version(const struct tree *tree, const struct fs_state *a, const struct fs_state *b);

struct node *tree_child(const struct tree *tree, const struct node *parent, const char *name);
struct node *tree_old_child(const struct tree *tree, const struct node *parent, const char *name);

/* With no `parent`, takes it out of its folder. Borrows the name. */
void tree_put(struct tree *tree, struct node *node, struct node *parent, const char *name);

/* NULL if it is not there now, or was not there before. */
const char *node_path(const struct tree *tree, const struct node *node, struct arena *arena);
const char *node_old_path(const struct tree *tree, const struct node *node, struct arena *arena);
bool node_is_affected(const struct node *node); /* touched, or changed through another name */
bool node_is_home(const struct node *node);     /* in the same folder under the same name */

/* It, or one whose place it took. */
bool object_is_contested(const struct object *object);

/* The record of how it was left, or failing that the latest to mention it. NULL if there is neither. */
const struct record *object_left(const struct object *object);

/* Its state before the records, with its extended attributes if any record saw them. */
struct fs_state object_before(const struct object *object);
