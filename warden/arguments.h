/* What a command may see of the arguments of a process outside its session. Pure. */
#pragma once

#include "common/buf.h"

#define ARGUMENT_MARK "***"

/* Appends the contents of a /proc/PID/cmdline, with the mark for each word that is not known to be harmless. */
void arguments_redact(struct bytes cmdline, struct buf *out);
