/* The sum of what several steps changed. */
#pragma once

#include "proto/messages.h"

/* A loss counts even with no step: the journal may have been out of reach altogether. */
static inline void changes_add(struct changes *total, const struct changes *more)
{
	total->lossy |= more->lossy;
	if (!more->step)
		return;
	total->rebuildable = more->rebuildable && (!total->step || total->rebuildable);
	total->summed |= more->summed || (total->step && total->step != more->step);
	total->step = more->step;
	total->suspect = total->suspect ? total->suspect : more->suspect;
	total->instructions |= more->instructions;
	total->journal_bytes = more->journal_bytes;
	total->held_bytes += more->held_bytes;
	total->added += more->added;
	total->changed += more->changed;
	total->removed += more->removed;
}
