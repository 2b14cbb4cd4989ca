/* A name of fixed length for any bytes. Stored folders and grants are named so, so it may not change. */
#pragma once

#include "common/buf.h"

struct digest {
	char hex[33]; /* 128 bits of BLAKE2b */
};

struct digest digest_of(struct bytes bytes);
