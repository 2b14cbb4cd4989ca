/* Programs here use named pipes, whose names do not rest on a folder's. */
#include "hands/session/temporary.h"

struct strs temporary_variables(UNUSED struct temporary_link *link, UNUSED const char *scratch,
                                UNUSED const char *folder, UNUSED struct arena *arena)
{
	return (struct strs){0};
}

void temporary_link_release(UNUSED struct temporary_link *link)
{
}
