/* Notices a model that goes round in circles. */
#include "brain/repeats.h"

enum repetition repeats_note(struct repeats *repeats, uint64_t step)
{
	int rounds = 1;

	for (int i = 0; i < repeats->known; i++) {
		repeats->matched[i] = repeats->recent[i] == step ? repeats->matched[i] + 1 : 0;
		if (rounds < 1 + repeats->matched[i] / (i + 1))
			rounds = 1 + repeats->matched[i] / (i + 1);
	}
	memmove(repeats->recent + 1, repeats->recent, sizeof(repeats->recent) - sizeof(step));
	repeats->recent[0] = step;
	repeats->known += repeats->known < REPEATS_MAX_PERIOD;

	bool warned = repeats->warned;

	repeats->warned = rounds >= REPEATS_WARN;
	if (!warned)
		return repeats->warned ? REPETITION_WARN : REPETITION_NONE;
	return rounds >= REPEATS_STOP ? REPETITION_STOP : REPETITION_NONE;
}
