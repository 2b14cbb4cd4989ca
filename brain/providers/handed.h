/* Giving libcurl a socket that is already connected. It would connect it again, so each system's file has a
 * connect() that takes an address of no length to mean that there is nothing to do. */
#pragma once

#include "proto/conn.h"

/* Otherwise the brain connects by itself. */
bool handed_is_needed(const struct endpoint *endpoint);

/* The socket that the response to `dial` stands for, or NO_HANDLE. */
os_handle handed_take(struct loop *loop, struct frame *response);
