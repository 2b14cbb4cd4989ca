/* Audit records: no line but the one that was sealed may pass for it. */
#include "common/store/ledger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf line = {0};
	struct bytes input = {(const char *)data, size};
	struct ledger ledger = {0};
	struct mark start = {0}, end = {0};
	struct entry entry;

	crypto_sign_seed_keypair(ledger.public_key, ledger.secret_key, (uint8_t[crypto_sign_SEEDBYTES]){0});
	if (entry_parse(input, &entry) && entry_is_signed(&ledger, &entry))
		die("a line that was never sealed has a good signature");

	entry_seal(&ledger, &end, "note", input, &line);
	if (!entry_parse(buf_bytes(&line), &entry) || !entry_follows(&entry, &start) || entry.is_alarm ||
	    memcmp(entry.hash, end.hash, sizeof(end.hash)) != 0)
		die("a sealed line does not read back");

	if (size >= 3 && data[2]) {
		((uint8_t *)line.at)[(size_t)(data[0] << 8 | data[1]) % line.n] ^= data[2];
		if (entry_parse(buf_bytes(&line), &entry) && memcmp(entry.hash, end.hash, sizeof(end.hash)) == 0)
			die("a changed line keeps its place in the chain");
	}
	return 0;
}
