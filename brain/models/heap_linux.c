#include <malloc.h>

#include "brain/models/heap.h"

void heap_shrink(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
