/* Which files are guarded. Policy asks in order to classify a write, and a warden to refuse one. */
#pragma once

#include "rules/gitconfig.h"
#include "rules/lists.h"

/* Set the first four; the rest is learnt from the disk as paths are asked about. */
struct guarded {
	const struct confinement *confinement;
	struct arena *arena;
	git_load_fn *load;
	void *load_arg;

	bool ready;
	struct strs names;        /* the relative patterns, which hold in any folder */
	struct strs named;        /* the files of those names at the top of a writable folder */
	struct strs fixed;        /* the absolute ones, resolved, and the links on the way */
	struct strs tops;         /* each .git that was met */
	struct strs repositories; /* the git folders that they stand for */
	struct strs delegates;    /* what their settings and links hand over to: hooks and includes */
	struct buf searched;      /* a folder that was searched for repositories, with all above it */
};

void guarded_release(struct guarded *guarded);

enum guarded_kind {
	GUARDED_NOT,
	GUARDED_UNSEEN, /* a warden cannot tell */
	GUARDED_FIXED,
	GUARDED_DELEGATE,
	GUARDED_NAME,
	GUARDED_HOOKS,     /* a git folder's, though a sample is harmless */
	GUARDED_SETTINGS,  /* a git folder's config or config.worktree */
	GUARDED_COMMONDIR, /* a git folder's */
	GUARDED_DOT_GIT,   /* harmless as a folder; as a file or link it leads git elsewhere */
};

static inline bool is_judged_by_contents(enum guarded_kind kind)
{
	return kind == GUARDED_SETTINGS || kind == GUARDED_COMMONDIR || kind == GUARDED_DOT_GIT;
}

/* The second is what rsync calls one while it copies. */
static inline bool is_sample_hook(const char *path)
{
	return globs_match(STRS("*.sample", ".*.sample.*"), path_name(path));
}

struct guarded_match {
	enum guarded_kind kind;
	size_t length; /* of the start of the path that is the guarded file or folder */
	size_t base;   /* for GUARDED_NAME, that of the folder that the pattern starts in */
};

/* `path` is resolved, but for its last component. */
struct guarded_match guarded_match(struct guarded *guarded, const char *path);

/* The quick part of that: the GUARDED_FIXED file or folder at or above `path`, or NULL. */
const char *guarded_fixed_above(struct guarded *guarded, const char *path);

/* After guarded_match: the guarded paths below `path` that something put in its place could bring with it, each as the
 * part after `path` and its slash. */
struct strs guarded_below(struct guarded *guarded, const char *path, struct arena *arena);

/* The settings file of the repository whose working tree is at `top`. */
const char *guarded_settings(const struct guarded *guarded, const char *top, struct arena *arena);

/* While git holds the index of the working tree that `path` is in, the grant that lets it check out any guarded file
 * there but its own: the top of that tree, and a * below it. Otherwise NULL. */
const char *guarded_checkout(const struct guarded *guarded, const char *path, struct guarded_match match,
                             struct arena *arena);

/* After guarded_match: whether the folder `top` has a guarded name that `path` is no part of. */
bool guarded_has_others(struct guarded *guarded, const char *top, const char *path);

/* Whether git could take `folder` for a repository, once it has an entry named `arriving` (or NULL). */
bool is_git_folder(const char *folder, const char *arriving);

/* The length of the start of `text` that is `name`, in any letter case and up to its end or a slash; or 0. */
size_t name_match(const char *text, const char *name);

/* The entries that a * in the last part of `path` stands for. Without one, or a folder to list, the path itself. */
struct strs name_places(const char *path, struct arena *arena);
