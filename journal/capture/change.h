/* A change to files that a warden is about to carry out. The guard may refuse it; the journal saves
 * what it would lose. */
#pragma once

#include "journal/fs/fs.h"

enum change_kind {
	CHANGE_CREATE,     /* `at` is new: a file, folder, symlink, FIFO or socket */
	CHANGE_WRITE,      /* `at` exists, and is opened for writing or truncated */
	CHANGE_ATTRIBUTES, /* the mode, owner, times or extended attributes of `at` */
	CHANGE_REMOVE,     /* `at`, a file or an empty folder */
	CHANGE_MOVE,       /* `at` to `to`, which may be replaced */
	CHANGE_EXCHANGE,   /* `at` with `to` */
	CHANGE_LINK,       /* `to` is a new hard link to `at` */
};

struct change {
	enum change_kind kind;
	struct spot at, to;      /* no link is left to follow in either */
	const char *link_target; /* when a symlink is created */
	bool folder;             /* when a folder is created */
	bool opens;              /* the command gets a descriptor of the file */
	bool only_reads;         /* that descriptor cannot write, though opening it makes or empties the file */
	bool appends;            /* and can write only at the end, short of another change */

	/* For a move or link: that end is scratch or shared space, which the journal does not follow. */
	bool at_unrecorded, to_unrecorded;
};
