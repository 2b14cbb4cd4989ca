#include "web/sha1.h"

#include <sha1.h>

void handshake_sha1(struct bytes bytes, uint8_t digest[SHA1_BYTES])
{
	SHA1_CTX context;

	SHA1Init(&context);
	SHA1Update(&context, (const uint8_t *)bytes.at, bytes.n);
	SHA1Final(digest, &context);
}
