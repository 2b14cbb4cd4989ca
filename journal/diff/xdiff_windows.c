#include "journal/diff/xdiff.h"

#include <xdiff/xdiff.h>

struct found {
	struct arena *arena;
	struct hunks *hunks;
};

static int on_hunk(long start, long removed, long from, long added, void *arg)
{
	struct found *found = arg;

	*LIST_PUSH(found->arena, *found->hunks) =
	        (struct hunk){(int)start, (int)(start + removed), (int)from, (int)(from + added)};
	return 0;
}

void xdiff_hunks(struct bytes old, struct bytes new, struct arena *arena, struct hunks *out)
{
	xdl_diff(&(mmfile_t){(char *)old.at, (long)old.n}, &(mmfile_t){(char *)new.at, (long)new.n}, &(xpparam_t){0},
	         &(xdemitconf_t){.hunk_func = on_hunk}, &(xdemitcb_t){.priv = &(struct found){arena, out}});
}
