/* .env files, and masking with whatever they hold. */
#include "common/store/vault.h"
#include "confined/scribe/reading.h"
#include "rules/mask.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf out = {0};
	struct bytes input = {(const char *)data, size};
	struct text_read read;
	struct matcher *mask = matcher_new();

	read_dotenv(&(struct read_text){.text = input}, &arena, &read, IGNORED);
	FOR_EACH (secret, read.values)
		mask_add(mask, *secret);
	mask_apply(mask, input, &out);
	if (mask_pending(mask, input) > size)
		die("more is pending than there is");
	FOR_EACH (secret, read.values) {
		buf_truncate(&out, 0);
		mask_apply(mask, bytes_of(*secret), &out);
		if (bytes_of(*secret).n >= SECRET_MASKED_FROM && !str_eq(out.at, MASK_TEXT))
			die("a secret shows");
	}
	matcher_free(mask);
	return 0;
}
