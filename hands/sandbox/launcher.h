/* The launcher is forked before hands gives up the network, and starts every other process.
 *
 * A request is one datagram with one descriptor. Its first byte is its kind. For a warden, the descriptor is its
 * channel. For a service it is stdin, and the argv follows, each word ended by a NUL. */
#pragma once

#include "common/os/paths.h"

#define LAUNCHER_MAX_REQUEST (32 * KIB)

enum launcher_request {
	LAUNCH_WARDEN,
	LAUNCH_SERVICE,
	LAUNCH_UNPROVED_SERVICE, /* only the host tier can run, so it confines itself as far as it can */
};

/* When hands closes the channel, ends all that it started and exits. */
_Noreturn void launcher_main(int channel, const struct paths *paths);
