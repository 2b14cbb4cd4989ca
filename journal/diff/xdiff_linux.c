#include "journal/diff/xdiff.h"

#include <dlfcn.h>
#include <git2/diff.h>
#include <git2/global.h>
#include <git2/version.h>

#define FUNCTION_IN(library, name) ((__typeof__(&(name)))dlsym(library, #name))

struct found {
	struct arena *arena;
	struct hunks *hunks;
};

/* An empty range is numbered by the line before it. */
static int on_hunk(const git_diff_delta *delta UNUSED, const git_diff_hunk *hunk, void *arg)
{
	struct found *found = arg;
	int start = hunk->old_start - (hunk->old_lines > 0), from = hunk->new_start - (hunk->new_lines > 0);

	*LIST_PUSH(found->arena, *found->hunks) =
	        (struct hunk){start, start + hunk->old_lines, from, from + hunk->new_lines};
	return 0;
}

/* Loading libgit2 takes several times as long as a file tool does, so it waits until here. A program that closes all
 * files to itself has it linked in. Only the first start does any work. */
void xdiff_hunks(struct bytes old, struct bytes new, struct arena *arena, struct hunks *out)
{
	git_diff_options options = GIT_DIFF_OPTIONS_INIT;
	void *git2 = dlopen("libgit2.so." LIBGIT2_SOVERSION, RTLD_LAZY);

	if (!git2)
		return;
	options.flags = GIT_DIFF_FORCE_TEXT;
	options.context_lines = 0;
	FUNCTION_IN(git2, git_libgit2_init)();
	FUNCTION_IN(git2, git_diff_buffers)
	(old.at, old.n, NULL, new.at, new.n, NULL, &options, NULL, NULL, on_hunk, NULL, &(struct found){arena, out});
}
