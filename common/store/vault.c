#include "common/store/vault.h"

#include <ctype.h>
#include <sodium.h>

#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/keyguard.h"
#include "common/os/process.h"

#define MAGIC "waldo vault 1\n"
#define KEY_BYTES crypto_aead_xchacha20poly1305_ietf_KEYBYTES
#define TAG_BYTES crypto_aead_xchacha20poly1305_ietf_ABYTES
#define PRINTED_KEY_MIN 20 /* it is hashed, not stretched, so it must not be a password */
#define PRINTED_KEY_MAX (16 * KIB)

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

static void key_release(struct key *key)
{
	sodium_memzero(key, sizeof(*key));
}

static void wiped_release(struct buf *buf)
{
	if (buf->at)
		sodium_memzero(buf->at, buf->room);
	buf_release(buf);
}

static char *state_file(const struct paths *paths, const char *name)
{
	return xformat("%s/%s", paths->state, name);
}

static bool run_key_command(const char *command, struct buf *printed, struct arena *arena, struct err *err)
{
	OWNED(handle) os_handle from = NO_HANDLE, to = NO_HANDLE;
	int64_t pid, n;

	if (!ipc_pipe(&from, &to, err))
		return false;

	/* Piped input is meant for waldo, not for this command. */
	os_handle input = handle_is_terminal(os_stdio(OS_STDIN)) ? os_stdio(OS_STDIN) : NO_HANDLE;
	struct process_spec spec = {process_shell(command, arena), .stdio = {input, to, os_stdio(OS_STDERR)}};

	if (!process_start(&spec, &pid, err))
		return false;
	handle_release(&to);
	buf_reserve(printed, PRINTED_KEY_MAX);
	while ((n = handle_read(from, printed->at + printed->n, PRINTED_KEY_MAX - printed->n, err)) > 0)
		buf_commit(printed, (size_t)n);
	handle_release(&from);

	int status = process_wait(pid, true);

	if (printed->n == PRINTED_KEY_MAX)
		return err_set(err, ERR_LIMIT, "it printed too much for a key");
	return n == 0 && (status == 0 || err_set(err, ERR_FAILED, "it ended with status %d", status));
}

bool vault_fetch_key_to_save(const struct settings *settings, struct arena *arena, struct bytes *key, struct err *err)
{
	OWNED(wiped) struct buf printed = {0};

	*key = (struct bytes){0};
	if (str_empty(settings->vault_key_command))
		return true;
	if (!run_key_command(settings->vault_key_command, &printed, arena, err))
		return err_context(err, "vault_key_command gave no key");
	while (printed.n && isspace((unsigned char)printed.at[printed.n - 1]))
		printed.n--;
	if (printed.n < PRINTED_KEY_MIN)
		return err_set(err, ERR_INVALID, "vault_key_command must print a random key of at least %d characters",
		               PRINTED_KEY_MIN);

	char *hashed = arena_alloc(arena, KEY_BYTES);

	crypto_generichash((uint8_t *)hashed, KEY_BYTES, (uint8_t *)printed.at, printed.n, NULL, 0);
	*key = (struct bytes){hashed, KEY_BYTES};
	return true;
}

bool vault_fetch_key(const struct paths *paths, const struct settings *settings, struct arena *arena, struct bytes *key,
                     struct err *err)
{
	OWNED(mem) char *path = state_file(paths, "vault");

	*key = (struct bytes){0};
	return file_info(path).kind == FILE_MISSING || vault_fetch_key_to_save(settings, arena, key, err);
}

bool vault_lock(const struct paths *paths, os_handle *lock, struct err *err)
{
	OWNED(mem) char *path = state_file(paths, "vault.lock");

	return folder_make_private(paths->state, err) && file_lock(path, true, lock, err);
}

static bool key_from(struct bytes bytes, struct key *key, struct err *err)
{
	if (bytes.n != KEY_BYTES)
		return err_set(err, ERR_INVALID, "the vault's key is damaged");
	memcpy(key->at, bytes.at, KEY_BYTES);
	return true;
}

static bool key_from_file(const struct paths *paths, bool create, struct key *key, struct err *err)
{
	OWNED(mem) char *path = state_file(paths, "vault.key");
	OWNED(wiped) struct buf stored = {0}, plain = {0};

	if (file_read(path, 4 * KIB, &stored, err))
		return keyguard_unwrap(buf_bytes(&stored), &plain, err) && key_from(buf_bytes(&plain), key, err);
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
	if (header->key_source == KEY_FROM_COMMAND ? !key_from(given, &key, err)
	                                           : !key_from_file(paths, false, &key, err))
		return false;

	size_t n = sealed.n - sizeof(*header);

	if (crypto_aead_xchacha20poly1305_ietf_decrypt((uint8_t *)buf_reserve(plain, n), NULL, NULL,
	                                               (const uint8_t *)(header + 1), n, (const uint8_t *)header,
	                                               sizeof(*header), header->nonce, key.at) != 0)
		return err_set(err, ERR_DENIED, "the key is wrong, or the file was changed");
	buf_commit(plain, n - TAG_BYTES);
	return true;
}

bool vault_load(const struct paths *paths, struct bytes key, struct arena *arena, struct secret_list *secrets,
                struct err *err)
{
	OWNED(mem) char *path = state_file(paths, "vault");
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

bool vault_save(const struct paths *paths, struct bytes key, struct secret_list secrets, struct err *err)
{
	OWNED(mem) char *path = state_file(paths, "vault"), *key_path = state_file(paths, "vault.key");
	OWNED(buf) struct buf sealed = {0};
	OWNED(key) struct key sealing = {0};

	if (!folder_make_private(paths->state, err) ||
	    !(key.n ? key_from(key, &sealing, err) : key_from_file(paths, true, &sealing, err)))
		return false;
	seal(secrets, key.n ? KEY_FROM_COMMAND : KEY_IN_FILE, &sealing, &sealed);
	if (sealed.n > VAULT_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "the vault holds at most %d MiB; remove a secret first",
		               (int)(VAULT_MAX_BYTES / MIB));
	return file_replace(path, buf_bytes(&sealed), err) && (!key.n || file_remove(key_path, err));
}

const struct secret *vault_find(struct secret_list secrets, const char *name)
{
	FOR_EACH (secret, secrets)
		if (str_eq(secret->name, name))
			return secret;
	return NULL;
}
