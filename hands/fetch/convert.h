/* The system's converter of character sets. */
#pragma once

#include "common/buf.h"

/* Appends `bytes` as valid UTF-8. False if the system does not know the name, which is in lower case. */
bool convert_charset(const char *charset, struct bytes bytes, struct buf *out);
