#include <malloc.h>

#include "brain/models/heap.h"

void heap_shrink(void)
{
	_heapmin();
}
