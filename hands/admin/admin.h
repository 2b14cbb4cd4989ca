/* Root's side of an admin command. sudo's stdin carries the password, which it leaves unread if it needs none, so
 * the command's own comes from the warden over a socket. That is a lifeline too: a warden cannot kill root's
 * processes, so when it hangs up they are killed from here.
 *
 * A daemon that the command leaves behind is root's, and waldo cannot end it. */
#pragma once

#include "common/base.h"

/* `lifeline` is an abstract socket's name. Returns the command's exit status, or dies of its signal. */
int admin_run(const char *lifeline, struct strs argv);
