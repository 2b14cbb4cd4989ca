/* A console's input holds more than keys: releases, the mouse, focus and resizes signal it too. */
#pragma once

#include "common/os/win32.h"

/* Drops what comes before the first typed character, and tells of a resize. Whether a read would
 * now return at once. */
bool console_has_key(os_handle input);

/* The UTF-16 unit that the event types, or -1. */
int console_typed(const INPUT_RECORD *event);
