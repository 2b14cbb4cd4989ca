#include "common/settings/money.h"

#include <strings.h>

#define DIGITS "0123456789"
#define MAX_WHOLE_DIGITS 9
#define MAX_DECIMALS 6

bool money_parse(const char *text, int64_t *amount)
{
	text += *text == '$';

	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t decimals = strspn(fraction, DIGITS);

	if (fraction[decimals] || whole + decimals == 0 || whole > MAX_WHOLE_DIGITS || decimals > MAX_DECIMALS)
		return false;
	*amount = 0;
	for (size_t i = 0; i < whole; i++)
		*amount = *amount * 10 + (text[i] - '0');
	for (size_t i = 0; i < MAX_DECIMALS; i++)
		*amount = *amount * 10 + (i < decimals ? fraction[i] - '0' : 0);
	return true;
}

void money_show(struct buf *out, int64_t amount)
{
	bool is_fine = amount < MONEY_DOLLAR / 10 && amount % (MONEY_DOLLAR / 100) != 0;

	if (amount > 0 && amount < MONEY_DOLLAR / 10000)
		buf_puts(out, "<$0.0001");
	else
		buf_printf(out, "$%.*f", is_fine ? 4 : 2, (double)amount / MONEY_DOLLAR);
}

bool money_limit(const char *setting, const char *text, int64_t *limit, struct err *err)
{
	*limit = MONEY_NO_LIMIT;
	return !text || strcasecmp(text, "none") == 0 || money_parse(text, limit) ||
	       err_set(err, ERR_INVALID, "%s takes dollars, such as 5 or 0.50, or \"none\"; not \"%s\"", setting, text);
}

bool money_stated_price(const char *item, struct stated_price *price, struct arena *arena, struct err *err)
{
	struct strs words = strs_split(item, " \t", arena);
	bool sound = words.n >= 3 && words.n <= 1 + countof(price->amounts);

	*price = (struct stated_price){sound ? words.at[0] : NULL};
	for (; sound && price->n + 1 < words.n; price->n++)
		sound = money_parse(words.at[price->n + 1], &price->amounts[price->n]);
	return sound || err_set(err, ERR_INVALID,
	                        "prices takes MODEL INPUT OUTPUT [CACHE_READ [CACHE_WRITE]], in dollars for a million "
	                        "tokens, such as \"my-model 3 15 0.30\"; not \"%s\"",
	                        item);
}

bool money_check_settings(const struct settings *settings, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct stated_price price;
	int64_t limit;

	FOR_EACH (item, settings->prices)
		if (!money_stated_price(*item, &price, &arena, err))
			return false;
	return money_limit("max_cost", settings->max_cost, &limit, err) &&
	       money_limit("max_conversation_cost", settings->max_conversation_cost, &limit, err);
}
