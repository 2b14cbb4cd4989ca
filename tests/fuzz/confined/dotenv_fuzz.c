/* Files of secrets, and masking with whatever they hold. */
#include "common/store/vault.h"
#include "confined/scribe/reading.h"
#include "rules/mask.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf out = {0};
	struct bytes input = {(const char *)data, size};
	struct strs names = STRS(".env", ".env", ".netrc", ".pgpass", "a.key");
	struct text_read read;
	struct matcher *mask = matcher_new();

	read_secrets(&(struct read_text){.text = input, .name = names.at[size % names.n]}, &arena, &read, IGNORED);
	FOR_EACH (secret, read.secrets)
		mask_add(mask, secret->value, (size_t)secret->shown);
	mask_apply(mask, input, &out);
	if (mask_pending(mask, input) > size)
		die("more is pending than there is");
	FOR_EACH (secret, read.secrets) {
		size_t n = strlen(secret->value), shown = (size_t)secret->shown;
		OWNED(matches) struct matches found = matcher_scan(mask, bytes_of(secret->value));

		if (n - shown >= SECRET_MASKED_FROM &&
		    (!found.n || found.at[found.n - 1].start > shown || found.at[found.n - 1].end < n))
			die("a secret shows");
	}
	matcher_free(mask);
	return 0;
}
