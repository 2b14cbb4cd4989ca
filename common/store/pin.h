/* The PIN that level C takes. */
#pragma once

#include "common/os/paths.h"

#define PIN_MIN_LENGTH 4
#define PIN_MAX_LENGTH 256

bool pin_is_set(const struct paths *paths);

/* Fails if one is set, and its file cannot be used. */
bool pin_is_sound(const struct paths *paths, struct err *err);

/* If a PIN is set, `old` must pass pin_check. A NULL `pin` removes it. */
bool pin_set(const struct paths *paths, const char *old, const char *pin, struct err *err);

/* Slow on purpose, and safe on any thread. The attempt is counted on disk before it is checked:
 * ERR_DENIED if it is wrong, ERR_LIMIT while too many were, ERR_NOT_FOUND if none is set. */
bool pin_check(const struct paths *paths, const char *pin, struct err *err);
