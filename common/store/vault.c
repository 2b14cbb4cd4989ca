#include "common/store/vault_format.h"

#include "common/os/file.h"
#include "common/os/keyguard.h"

bool vault_key_from(struct bytes bytes, struct key *key, struct err *err)
{
	if (bytes.n != KEY_BYTES)
		return err_set(err, ERR_INVALID, "the vault's key is damaged");
	memcpy(key->at, bytes.at, KEY_BYTES);
	return true;
}

bool vault_key_from_file(const struct paths *paths, bool create, struct key *key, struct err *err)
{
	OWNED(mem) char *path = xformat("%s/vault.key", paths->state);
	OWNED(wiped) struct buf stored = {0}, plain = {0};

	if (file_read(path, 4 * KIB, &stored, err))
		return keyguard_unwrap(buf_bytes(&stored), &plain, err) && vault_key_from(buf_bytes(&plain), key, err);
	if (!create || err->code != ERR_NOT_FOUND)
		return err_context(err, "the vault's key is not at hand");
	crypto_aead_xchacha20poly1305_ietf_keygen(key->at);
	return keyguard_wrap((struct bytes){(char *)key->at, KEY_BYTES}, &stored, err) &&
	       file_replace(path, buf_bytes(&stored), err);
}

/* Gives empty strings past the end. */
static const char *take_text(struct bytes *rest, struct arena *arena)
{
	size_t n = rest->n ? strnlen(rest->at, rest->n) : 0, used = n < rest->n ? n + 1 : n;
	const char *text = arena_copy(arena, rest->at, n);

	*rest = (struct bytes){rest->at + used, rest->n - used};
	return text;
}

static void read_secrets(struct bytes plain, struct arena *arena, struct secret_list *secrets)
{
	while (plain.n) {
		struct secret *secret = LIST_PUSH(arena, *secrets);

		secret->name = take_text(&plain, arena);
		secret->value = take_text(&plain, arena);
		for (const char *host; *(host = take_text(&plain, arena));)
			strs_add(arena, &secret->hosts, host);
	}
}

static bool unseal(const struct paths *paths, struct bytes given, struct bytes sealed, struct buf *plain,
                   struct err *err)
{
	const struct header *header = (const struct header *)sealed.at;
	OWNED(key) struct key key = {0};

	if (sealed.n < sizeof(*header) + TAG_BYTES || memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		return err_set(err, ERR_INVALID, "it is damaged, or is from a later release of waldo");
	if (header->key_source == KEY_FROM_COMMAND && !given.n)
		return err_set(err, ERR_DENIED, "its key comes from a command; set vault_key_command again");
	if (header->key_source == KEY_FROM_COMMAND ? !vault_key_from(given, &key, err)
	                                           : !vault_key_from_file(paths, false, &key, err))
		return false;

	size_t n = sealed.n - sizeof(*header);

	if (crypto_aead_xchacha20poly1305_ietf_decrypt((uint8_t *)buf_reserve(plain, n), NULL, NULL,
	                                               (const uint8_t *)(header + 1), n, (const uint8_t *)header,
	                                               sizeof(*header), header->nonce, key.at) != 0)
		return err_set(err, ERR_DENIED, "the key is wrong, or the file was changed");
	buf_commit(plain, n - TAG_BYTES);
	return true;
}

bool vault_load_all(const struct paths *paths, struct bytes key, struct arena *arena, struct secret_list *secrets,
                    struct err *err)
{
	OWNED(mem) char *path = xformat("%s/vault", paths->state);
	OWNED(buf) struct buf sealed = {0};
	OWNED(wiped) struct buf plain = {0};

	*secrets = (struct secret_list){0};
	if (!file_read(path, VAULT_MAX_BYTES, &sealed, err))
		return err->code == ERR_NOT_FOUND;
	if (!unseal(paths, key, buf_bytes(&sealed), &plain, err))
		return err_context(err, "cannot open the vault %s", path);
	read_secrets(buf_bytes(&plain), arena, secrets);
	return true;
}

bool vault_load(const struct paths *paths, struct bytes key, struct arena *arena, struct secret_list *secrets,
                struct err *err)
{
	struct secret_list all;
	bool loaded = vault_load_all(paths, key, arena, &all, err);

	*secrets = (struct secret_list){0};
	FOR_EACH (secret, all)
		if (!vault_is_login(secret))
			*LIST_PUSH(arena, *secrets) = *secret;
	return loaded;
}

const struct secret *vault_find(struct secret_list secrets, const char *name)
{
	FOR_EACH (secret, secrets)
		if (str_eq(secret->name, name))
			return secret;
	return NULL;
}
