/* The services' diagnostic log. It never holds a token, a key, a prompt or a command's output. */
#pragma once

#include "common/base.h"

/* Writes one timestamped line to stderr, which for the services is the log file. */
void log_line(const char *process, const char *fmt, ...) PRINTF(2, 3);
