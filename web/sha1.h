/* For the WebSocket handshake alone, which names this hash; libsodium has none. */
#pragma once

#include "common/base.h"

#define SHA1_BYTES 20

void handshake_sha1(struct bytes bytes, uint8_t digest[SHA1_BYTES]);
