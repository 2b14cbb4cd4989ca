#include "web/sha1.h"

#include "common/os/win32.h"

#include <bcrypt.h>

void handshake_sha1(struct bytes bytes, uint8_t digest[SHA1_BYTES])
{
	BCRYPT_ALG_HANDLE sha1;

	if (BCryptOpenAlgorithmProvider(&sha1, BCRYPT_SHA1_ALGORITHM, NULL, 0) < 0 ||
	    BCryptHash(sha1, NULL, 0, (UCHAR *)bytes.at, (ULONG)bytes.n, digest, SHA1_BYTES) < 0)
		die("Windows cannot compute SHA-1");
	BCryptCloseAlgorithmProvider(sha1, 0);
}
