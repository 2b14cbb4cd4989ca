/* What comes before a turn's messages. */
#pragma once

#include "brain/turn.h"

/* Sets the window's tools and system prompt, with as much of the plug-ins as the model's window can spare. */
void prefix_set(struct open_turn *turn);
