/* Between hands and the launcher, whose stdin is their channel. The launcher parses no frames.
 *
 * A request is one datagram with one descriptor. Its first byte is its kind. The argv of a program
 * follows, each word ended by a NUL, and the descriptor becomes that program's stdin. */
#pragma once

#include "common/base.h"

#define LAUNCHER_MAX_REQUEST (32 * KIB)

enum launcher_request { LAUNCH_WARDEN, LAUNCH_SERVICE };
