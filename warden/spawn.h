/* Starting a warden's command. */
#pragma once

#include "warden/warden.h"

/* Confines the warden if it is new, then starts the command inside that, and sets `command`. A program
 * that cannot be run is no failure: the command exits with 127 or 126. */
bool spawn_confined(struct warden *warden, struct err *err);
bool spawn_unconfined(struct warden *warden, struct err *err);

/* In place of a program: tries what a command must be denied, and writes `findings` to stdout; none if
 * even an allowed call fails. */
_Noreturn void probe_command(struct warden *warden, struct finding_list findings);
struct finding_list probe_warden(struct warden *warden);
