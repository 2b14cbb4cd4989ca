#include "common/store/ledger.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/os/file.h"

#define KEY_MAGIC "waldo audit key 1\n"
#define ARCHIVE_PREFIX "audit-"
#define ARCHIVE_SUFFIX ".jsonl"
#define ARCHIVE_DIGITS 12
#define MARK_READ_TRIES 3
#define BOOT_DRIFT_MS 10000

#define LINE_START "{\"v\":1,\"seq\":"
#define PREV_LABEL ",\"prev\":\""
#define SIGNATURE_LABEL "\",\"sig\":\""
#define LINE_END "\"}\n"
#define LENGTH(literal) (sizeof(literal) - 1)
#define UNSIGNED_TAIL (LENGTH(SIGNATURE_LABEL) + 2 * crypto_sign_BYTES + LENGTH(LINE_END))
#define TAIL (LENGTH(PREV_LABEL) + 2 * LEDGER_HASH_BYTES + UNSIGNED_TAIL)

/* As it lies in the head file, in the machine's byte order. */
struct stored_mark {
	int32_t version, slot;
	struct mark mark;
	uint8_t tag[crypto_auth_BYTES];
};

void ledger_locate(struct ledger *ledger, const struct paths *paths)
{
	*ledger = (struct ledger){0};
	ledger->folder = arena_text(&ledger->arena, paths->state);
	ledger->log = arena_format(&ledger->arena, "%s/audit.jsonl", paths->state);
	ledger->head = arena_format(&ledger->arena, "%s/audit.head", paths->state);
	ledger->key = arena_format(&ledger->arena, "%s/audit.key", paths->state);
}

void ledger_release(struct ledger *ledger)
{
	arena_release(&ledger->arena);
	sodium_memzero(ledger, sizeof(*ledger));
}

bool ledger_exists(const struct ledger *ledger)
{
	OWNED(arena) struct arena arena = {0};

	return file_info(ledger->key).kind != FILE_MISSING || file_info(ledger->log).size > 0 ||
	       ledger_archives(ledger, &arena).n > 0;
}

static void derive_keys(struct ledger *ledger, const uint8_t seed[crypto_kdf_KEYBYTES])
{
	crypto_sign_seed_keypair(ledger->public_key, ledger->secret_key, seed);
	crypto_kdf_derive_from_key(ledger->mark_key, sizeof(ledger->mark_key), 1, "auditend", seed);
}

static struct stored_mark mark_seal(const struct ledger *ledger, enum mark_slot slot, const struct mark *mark)
{
	struct stored_mark stored = {LEDGER_VERSION, slot, *mark};

	crypto_auth(stored.tag, (const uint8_t *)&stored, offsetof(struct stored_mark, tag), ledger->mark_key);
	return stored;
}

/* The key comes last, so that a crash here leaves nothing that counts as a log. */
bool ledger_create(struct ledger *ledger, struct err *err)
{
	uint8_t key[LENGTH(KEY_MAGIC) + crypto_kdf_KEYBYTES] = KEY_MAGIC;
	const struct mark empty = {.first = 1, .oldest = 1, .boot = mark_boot_now()};

	crypto_kdf_keygen(key + LENGTH(KEY_MAGIC));
	derive_keys(ledger, key + LENGTH(KEY_MAGIC));

	struct stored_mark marks[] = {mark_seal(ledger, MARK_WRITTEN, &empty), mark_seal(ledger, MARK_SYNCED, &empty)};
	bool ok = folder_make(ledger->folder, err) &&
	          file_replace(ledger->head, (struct bytes){(char *)marks, sizeof(marks)}, err) &&
	          file_replace(ledger->key, (struct bytes){(char *)key, sizeof(key)}, err);

	sodium_memzero(key, sizeof(key));
	return ok;
}

bool ledger_load_key(struct ledger *ledger, struct err *err)
{
	OWNED(buf) struct buf key = {0};

	if (!file_read(ledger->key, KIB, &key, err))
		return false;
	if (key.n != LENGTH(KEY_MAGIC) + crypto_kdf_KEYBYTES || !str_starts(key.at, KEY_MAGIC))
		return err_set(err, ERR_INVALID, "%s is damaged, or is from a later release of waldo", ledger->key);
	derive_keys(ledger, (uint8_t *)key.at + LENGTH(KEY_MAGIC));
	sodium_memzero(key.at, key.n);
	return true;
}

char *ledger_archive(const struct ledger *ledger, int64_t first)
{
	return xformat("%s/" ARCHIVE_PREFIX "%0*" PRId64 ARCHIVE_SUFFIX, ledger->folder, ARCHIVE_DIGITS, first);
}

static bool is_archive(const char *name)
{
	return str_starts(name, ARCHIVE_PREFIX) &&
	       strspn(name + LENGTH(ARCHIVE_PREFIX), "0123456789") == ARCHIVE_DIGITS &&
	       str_eq(name + LENGTH(ARCHIVE_PREFIX) + ARCHIVE_DIGITS, ARCHIVE_SUFFIX);
}

struct strs ledger_archives(const struct ledger *ledger, struct arena *arena)
{
	struct strs names = folder_names(ledger->folder, arena), archives = {0};

	FOR_EACH (name, names)
		if (is_archive(*name))
			strs_add(arena, &archives, arena_format(arena, "%s/%s", ledger->folder, *name));
	strs_sort(archives);
	return archives;
}

int64_t ledger_archive_first(const char *path)
{
	return strtoll(path + strlen(path) - LENGTH(ARCHIVE_SUFFIX) - ARCHIVE_DIGITS, NULL, 10);
}

static bool open_slot(const struct ledger *ledger, enum mark_slot slot, enum file_mode mode, os_handle *head,
                      struct err *err)
{
	return file_open(ledger->head, mode, head, err) &&
	       (slot == 0 || file_seek(*head, slot * (int64_t)sizeof(struct stored_mark), err));
}

bool mark_read(const struct ledger *ledger, enum mark_slot slot, struct mark *mark)
{
	/* A read that overlaps the writer's may see half of each mark. */
	for (int try = 0; try < MARK_READ_TRIES; try++) {
		OWNED(handle) os_handle head = NO_HANDLE;
		struct stored_mark stored;

		if (!open_slot(ledger, slot, FILE_READ, &head, IGNORED) ||
		    handle_read(head, &stored, sizeof(stored), IGNORED) != sizeof(stored))
			return false;

		struct stored_mark genuine = mark_seal(ledger, slot, &stored.mark);

		if (sodium_memcmp(&genuine, &stored, sizeof(stored)) == 0) {
			*mark = stored.mark;
			return true;
		}
	}
	return false;
}

/* In place, so that it needs no free space. */
bool mark_write(const struct ledger *ledger, enum mark_slot slot, const struct mark *mark, struct err *err)
{
	OWNED(handle) os_handle head = NO_HANDLE;
	struct stored_mark stored = mark_seal(ledger, slot, mark);

	return open_slot(ledger, slot, FILE_UPDATE, &head, err) &&
	       handle_write(head, (struct bytes){(char *)&stored, sizeof(stored)}, err);
}

int64_t mark_boot_now(void)
{
	return clock_unix_ms() - clock_uptime_ms();
}

bool mark_predates_boot(const struct mark *mark)
{
	return llabs(mark_boot_now() - mark->boot) > BOOT_DRIFT_MS;
}

static void add_hex(struct buf *out, const uint8_t *bytes, size_t n)
{
	sodium_bin2hex(buf_reserve(out, 2 * n), 2 * n + 1, bytes, n);
	buf_commit(out, 2 * n);
}

static void hash(uint8_t out[LEDGER_HASH_BYTES], const char *at, size_t n)
{
	crypto_generichash(out, LEDGER_HASH_BYTES, (const uint8_t *)at, n, NULL, 0);
}

/* It covers the signature too, so one good signature vouches for every byte before it. */
static void link_hash(struct entry *entry)
{
	crypto_generichash_state state;

	crypto_generichash_init(&state, NULL, 0, sizeof(entry->hash));
	crypto_generichash_update(&state, entry->digest, sizeof(entry->digest));
	crypto_generichash_update(&state, entry->signature, sizeof(entry->signature));
	crypto_generichash_final(&state, entry->hash, sizeof(entry->hash));
}

void entry_seal(const struct ledger *ledger, struct mark *mark, const char *type, struct bytes fields, struct buf *line)
{
	struct entry entry = {.seq = mark->seq + 1};

	buf_truncate(line, 0);
	buf_printf(line, LINE_START "%" PRId64 ",\"time\":%" PRId64 ",\"type\":\"%s\"", entry.seq, clock_unix_ms(),
	           type);
	if (fields.n > LENGTH("{}")) {
		buf_puts(line, ",");
		buf_add(line, fields.at + 1, fields.n - LENGTH("{}"));
	}
	buf_puts(line, PREV_LABEL);
	add_hex(line, mark->hash, sizeof(mark->hash));
	hash(entry.digest, line->at, line->n);
	crypto_sign_detached(entry.signature, NULL, entry.digest, sizeof(entry.digest), ledger->secret_key);
	buf_puts(line, SIGNATURE_LABEL);
	add_hex(line, entry.signature, sizeof(entry.signature));
	buf_puts(line, LINE_END);
	link_hash(&entry);
	mark_advance(mark, &entry, line->n);
}

static bool take(struct bytes *rest, const char *literal)
{
	size_t n = strlen(literal);

	if (rest->n < n || memcmp(rest->at, literal, n) != 0)
		return false;
	*rest = (struct bytes){rest->at + n, rest->n - n};
	return true;
}

static bool take_number(struct bytes *rest, int64_t *number)
{
	size_t n = 0;

	for (*number = 0; n < rest->n && n < 18 && rest->at[n] >= '0' && rest->at[n] <= '9'; n++)
		*number = *number * 10 + (rest->at[n] - '0');
	*rest = (struct bytes){rest->at + n, rest->n - n};
	return n > 0;
}

/* Lower case only: a line has one spelling, so that no changed byte goes unseen. */
static bool take_hex(struct bytes *rest, uint8_t *bytes, size_t n)
{
	char spelled[2 * crypto_sign_BYTES + 1];

	return sodium_hex2bin(bytes, n, rest->at, 2 * n, NULL, NULL, NULL) == 0 &&
	       take(rest, sodium_bin2hex(spelled, sizeof(spelled), bytes, n));
}

bool entry_parse(struct bytes line, struct entry *entry)
{
	if (line.n < TAIL)
		return false;

	struct bytes front = {line.at, line.n - TAIL}, tail = {line.at + front.n, TAIL};
	int64_t time;

	if (!take(&front, LINE_START) || !take_number(&front, &entry->seq) || !take(&front, ",\"time\":") ||
	    !take_number(&front, &time) || !take(&front, ",\"type\":\"") || !take(&tail, PREV_LABEL) ||
	    !take_hex(&tail, entry->prev, sizeof(entry->prev)) || !take(&tail, SIGNATURE_LABEL) ||
	    !take_hex(&tail, entry->signature, sizeof(entry->signature)) || !take(&tail, LINE_END))
		return false;
	entry->is_recovery = take(&front, LEDGER_RECOVERY "\"");
	entry->is_alarm = take(&front, LEDGER_ALARM "\"");
	hash(entry->digest, line.at, line.n - UNSIGNED_TAIL);
	link_hash(entry);
	return true;
}

bool entry_is_signed(const struct ledger *ledger, const struct entry *entry)
{
	return crypto_sign_verify_detached(entry->signature, entry->digest, sizeof(entry->digest),
	                                   ledger->public_key) == 0;
}

bool entry_follows(const struct entry *entry, const struct mark *mark)
{
	return entry->seq == mark->seq + 1 && memcmp(entry->prev, mark->hash, sizeof(mark->hash)) == 0;
}

void mark_advance(struct mark *mark, const struct entry *entry, size_t length)
{
	mark->seq = entry->seq;
	mark->size += (int64_t)length;
	memcpy(mark->hash, entry->hash, sizeof(mark->hash));
}
