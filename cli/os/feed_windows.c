/* A named pipe could not carry the pipe to hands. */
#include "cli/os/feed.h"

struct feed *feed_new(UNUSED struct loop *loop, UNUSED os_handle *pipe)
{
	return NULL;
}

bool feed_end(UNUSED struct feed *feed, UNUSED struct err *err)
{
	return true;
}
