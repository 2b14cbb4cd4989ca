/* The system's converter of character sets, which are named as on the web, in lower case. */
#pragma once

#include "common/buf.h"

/* Appends `bytes` as valid UTF-8. False if the system does not know the name. */
bool charset_decode(const char *charset, struct bytes bytes, struct buf *out);

/* Appends valid UTF-8 `text` as UTF-16. */
void charset_encode_utf16(bool big_endian, struct bytes text, struct buf *out);

/* What a process that confines itself must still be able to read, for these to work. */
struct strs charset_folders(void);

/* For one that keeps no file at all: makes UTF-16 work afterwards. False if the system has no converter for it. */
bool charset_load_utf16(void);
