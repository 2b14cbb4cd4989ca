/* Changing the vault. */
#include "common/os/file.h"
#include "common/store/vault_format.h"

bool vault_lock(const struct paths *paths, os_handle *lock, struct err *err)
{
	OWNED(mem) char *path = xformat("%s/vault.lock", paths->state);

	return folder_make_private(paths->state, err) && file_lock(path, true, lock, err);
}

static void put_text(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

static void seal(struct secret_list secrets, char key_source, const struct key *key, struct buf *sealed)
{
	OWNED(wiped) struct buf plain = {0};
	struct header header = {MAGIC, key_source};

	FOR_EACH (secret, secrets) {
		put_text(&plain, secret->name);
		put_text(&plain, secret->value);
		FOR_EACH (host, secret->hosts)
			if (**host)
				put_text(&plain, *host);
		put_text(&plain, "");
	}
	randombytes_buf(header.nonce, sizeof(header.nonce));
	buf_add(sealed, &header, sizeof(header));
	crypto_aead_xchacha20poly1305_ietf_encrypt((uint8_t *)buf_reserve(sealed, plain.n + TAG_BYTES), NULL,
	                                           (const uint8_t *)buf_text(&plain), plain.n, (uint8_t *)&header,
	                                           sizeof(header), NULL, header.nonce, key->at);
	buf_commit(sealed, plain.n + TAG_BYTES);
}

struct bytes vault_present_key(const struct paths *paths, struct bytes key)
{
	OWNED(mem) char *path = xformat("%s/vault", paths->state);
	OWNED(buf) struct buf sealed = {0};
	bool in_file = file_read(path, VAULT_MAX_BYTES, &sealed, IGNORED) && sealed.n >= sizeof(struct header) &&
	               ((const struct header *)sealed.at)->key_source == KEY_IN_FILE;

	return in_file ? (struct bytes){0} : key;
}

bool vault_save(const struct paths *paths, struct bytes key, struct secret_list secrets, struct err *err)
{
	OWNED(mem) char *path = xformat("%s/vault", paths->state), *key_path = xformat("%s/vault.key", paths->state);
	OWNED(buf) struct buf sealed = {0};
	OWNED(key) struct key sealing = {0};

	if (!folder_make_private(paths->state, err) ||
	    !(key.n ? vault_key_from(key, &sealing, err) : vault_key_from_file(paths, true, &sealing, err)))
		return false;
	seal(secrets, key.n ? KEY_FROM_COMMAND : KEY_IN_FILE, &sealing, &sealed);
	if (sealed.n > VAULT_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "the vault holds at most %d MiB; remove a secret first",
		               (int)(VAULT_MAX_BYTES / MIB));
	return file_replace(path, buf_bytes(&sealed), err) && (!key.n || file_remove(key_path, err));
}
