/* Which folders are rebuildable: those with evidence that a tool makes them again, and with nothing that git tracks.
 * Each is judged when it is first asked about, and the answer stands for the step, or the walk.
 *
 * Evidence must not come from the command that it would let off. So a folder of the user's is pinned when a command
 * touches its evidence, and no evidence counts for it after that. A pin is an empty file beside the journals, named
 * for the folder's ID, so it holds under any name and from any workspace. */
#pragma once

#include "journal/fs/table.h"
#include "journal/git/repository.h"
#include "proto/messages.h"
#include "rules/evidence.h"

enum worth {
	WORTH_PRECIOUS,
	WORTH_NEW,      /* it holds only what this step made, so it is judged at the step's end */
	WORTH_SPARE,    /* rebuildable by evidence, its own or that of a folder above */
	WORTH_DECLARED, /* rebuildable by the user's setting, which no pin overrides */
};

struct folder {
	struct folder *parent; /* NULL for a root, and for one that has gone */
	const char *name;      /* a root's is its path */
	enum worth worth;
	bool root, pinned;
	bool entered, guarded, swept; /* for planting.h, which looks into each of these once */
};

/* Set `spec`, and zero the rest. Only the folders below its roots can be rebuildable. Without its `journals`, pins
 * are not seen. */
struct rebuildable {
	const struct step_spec *spec;

	struct arena arena;
	struct signs signs;
	struct table folders; /* by parent and name */
	struct {
		struct repository *at;
		size_t n;
	} repositories;
	struct {
		struct folder **at;
		size_t n;
	} made;
	struct strs guarded_tops;
};

/* Forgets every answer, and leaves it ready for use. */
void rebuildable_release(struct rebuildable *all);

/* NULL outside the roots. */
struct folder *rebuildable_folder(struct rebuildable *all, const char *path);
struct folder *rebuildable_parent(struct rebuildable *all, const char *path);

/* Whether `path` lies in a rebuildable folder. */
bool rebuildable_above(struct rebuildable *all, const char *path);

/* Whether the entry that is now at `from` would, at `path`, lie in a rebuildable folder or be one. */
bool rebuildable_entry(struct rebuildable *all, const char *path, const char *from);

/* The answer for a folder in `parent` as things stand now, whatever it was before. */
enum worth rebuildable_judge(struct rebuildable *all, const struct folder *parent, const char *path);

/* What has been asked about so far: a folder in `parent`, or NULL; and putting one there, or with no `parent`
 * nowhere. With no `folder`, a new one is put there. */
struct folder *rebuildable_known(const struct rebuildable *all, const struct folder *parent, const char *name);
struct folder *rebuildable_put(struct rebuildable *all, struct folder *folder, struct folder *parent, const char *name);

/* Makes the folder at `path` precious from now on. `folder` is that one, or NULL. ERR_LIMIT if it cannot be noted. */
bool rebuildable_pin(struct rebuildable *all, struct folder *folder, const char *path, struct err *err);

/* An undo has made the entry `id` in place of `was`. */
void rebuildable_pass_pin(const char *journals, int64_t was, int64_t id);
