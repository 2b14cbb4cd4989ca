/* Keeps a key or a password store in a granted folder closed, whatever is done around it. It may be removed, or moved
 * to where it is known for one too; tidying a folder does no more. */
#pragma once

#include "warden/edit.h"

/* For an edit that the rules allow, under the journal's lock: 0, or what its handler should return. */
int screen_edit(struct trap *trap, struct edit *edit);
