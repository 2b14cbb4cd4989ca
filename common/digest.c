#include "common/digest.h"

#include <sodium.h>

struct digest digest_of(struct bytes bytes)
{
	struct digest digest;
	unsigned char hash[sizeof(digest.hex) / 2];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)bytes.at, bytes.n, NULL, 0);
	sodium_bin2hex(digest.hex, sizeof(digest.hex), hash, sizeof(hash));
	return digest;
}
