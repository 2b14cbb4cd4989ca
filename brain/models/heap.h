#pragma once

/* Gives freed memory back to the system. A parsed catalogue takes over ten times its size, in small pieces that the
 * allocator would otherwise keep for as long as the brain runs. */
void heap_shrink(void);
