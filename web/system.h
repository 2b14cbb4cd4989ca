/* What the web server needs of the OS beyond common/os. */
#pragma once

#include "common/os/os.h"

#define SHA1_BYTES 20

/* Has another program go on in this one's place. Returns only if it cannot be started. */
void process_become(struct strs argv, struct err *err);

/* For the WebSocket handshake alone, which names this hash; libsodium has none. */
void handshake_sha1(struct bytes bytes, uint8_t digest[SHA1_BYTES]);
