/* The journal's step, as a warden begins and ends it. */
#pragma once

#include "hands/warden/warden.h"

/* Begins `warden->step`. Only the host tier can fail, with ERR_LIMIT if its baseline does not fit. */
bool step_begin(struct warden *warden, struct err *err);

/* Ends the step and begins `next`, which is copied. */
struct changes step_next(struct warden *warden, const struct step_spec *next);

/* With no step begun, there are no changes. */
struct changes step_end(struct warden *warden);
