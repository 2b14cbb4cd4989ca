#include "warden/streak.h"

#include "common/os/descriptor.h"
#include "common/os/os.h"

#define GAP_US 500

bool streak_goes_on(struct streak *streak)
{
	int64_t now = clock_us();

	if (!streak->ends && now - streak->last_call < GAP_US)
		streak->ends = now + (int64_t)STREAK_MS * 1000;
	streak->last_call = now;
	return now < streak->ends;
}

void streak_end(struct streak *streak)
{
	streak->ends = 0;
	streak->made.stx_mask = 0;
}

void streak_note(struct streak *streak, int made)
{
	if (!streak->ends || made < 0 || !identify(made, "", &streak->made))
		streak->made.stx_mask = 0;
}

bool streak_just_made(const struct streak *streak, int file)
{
	const struct statx *made = &streak->made;
	struct statx info;

	return made->stx_mask && identify(file, "", &info) && info.stx_ino == made->stx_ino &&
	       info.stx_dev_major == made->stx_dev_major && info.stx_dev_minor == made->stx_dev_minor &&
	       info.stx_btime.tv_sec == made->stx_btime.tv_sec && info.stx_btime.tv_nsec == made->stx_btime.tv_nsec;
}
