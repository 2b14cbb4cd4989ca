/* An amount that is taken is never negative, and reads as zero only if it is. */
#include "common/settings/money.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf shown = {0};
	const char *text = arena_copy(&arena, data, size);
	struct stated_price price;
	int64_t amount, again;

	money_stated_price(text, &price, &arena, IGNORED);
	if (!money_parse(text, &amount))
		return 0;
	money_show(&shown, amount);
	if (amount < 0 || (money_parse(shown.at, &again) && !again != !amount))
		abort();
	return 0;
}
