/* Changes in quick succession, as from `rm -r` or `tar x`. The warden keeps the journal's lock from one to the next,
 * for a few milliseconds at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define STREAK_MS 4

struct streak {
	int64_t last_call, ends; /* microseconds; `ends` is 0 between streaks */
	struct statx made;       /* the file that the last change created, unless its mask is 0 */
};

/* For each call that takes the lock before it starts: whether to keep that afterwards. */
bool streak_goes_on(struct streak *streak);
void streak_end(struct streak *streak);

/* Every change must be noted: with the open file that it created, or else with -1. */
void streak_note(struct streak *streak, int made);
bool streak_just_made(const struct streak *streak, int file);
