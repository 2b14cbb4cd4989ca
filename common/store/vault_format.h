/* What opening the vault and changing it share. */
#pragma once

#include <sodium.h>

#include "common/store/vault.h"

#define MAGIC "waldo vault 1\n"
#define KEY_BYTES crypto_aead_xchacha20poly1305_ietf_KEYBYTES
#define TAG_BYTES crypto_aead_xchacha20poly1305_ietf_ABYTES

enum { KEY_IN_FILE = 'f', KEY_FROM_COMMAND = 'c' };

/* Authenticated with what follows it: for each secret a name, a value, its hosts and an empty
 * string, each ended by a NUL. */
struct header {
	char magic[sizeof(MAGIC) - 1];
	char key_source;
	uint8_t nonce[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
};

struct key {
	uint8_t at[KEY_BYTES];
};

static inline void key_release(struct key *key)
{
	sodium_memzero(key, sizeof(*key));
}

static inline void wiped_release(struct buf *buf)
{
	if (buf->at)
		sodium_memzero(buf->at, buf->room);
	buf_release(buf);
}

bool vault_key_from(struct bytes bytes, struct key *key, struct err *err);
bool vault_key_from_file(const struct paths *paths, bool create, struct key *key, struct err *err);
