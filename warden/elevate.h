/* A warden's side of an admin command; hands/admin has root's. */
#pragma once

#include "warden/warden.h"

/* Makes the launch one of sudo, with the password for its stdin, and wipes that from the launch. */
bool elevate(struct warden *warden, struct err *err);

/* Call when `warden->lifeline_listener` is readable. */
void elevate_accept(struct warden *warden);

/* Has root's side kill the command, and waits a little for that. */
void elevate_hang_up(struct warden *warden);
