/* Desktop notifications, for when nobody is watching. */
#pragma once

#include "hands/session/session.h"

/* `happened` ends the sentence "waldo in FOLDER ...", and `command` is what the user can run about it. */
void notify_user(const struct caller *caller, const char *happened, const char *command);

/* The system's own way to show one: adds to both lists. The program is named by its whole path,
 * since the client's PATH may lead into a workspace. */
void notifier_command(const char *title, const char *body, struct arena *arena, struct strs *argv, struct strs *env);
