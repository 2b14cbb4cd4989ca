/* Holding every process below this one still. */
#pragma once

struct freeze;

/* Returns once none of them can run. Reap nothing until freeze_end, which takes NULL too. */
struct freeze *freeze_begin(void);
void freeze_end(struct freeze *freeze);
