/* Undo restores modes, times, owners and extended attributes, which Landlock does not keep to any folder. So this
 * process gives those calls up, and a small second one makes them where `limits` let this one write. */
#pragma once

#include "common/os/confine.h"

/* As confine_self. */
bool confine_with_clerk(struct self_limits limits, struct err *err);
