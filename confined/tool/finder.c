#include "confined/tool/finder.h"

void finder_start(struct finder *finder, struct bytes text, struct bytes word)
{
	*finder = (struct finder){text, word, xgrow(NULL, word.n + 1, sizeof(*finder->border))};
	finder->border[0] = 0;
	for (uint32_t i = 1, n = 0; i < word.n; i++) {
		while (n && word.at[i] != word.at[n])
			n = finder->border[n - 1];
		n += word.at[i] == word.at[n];
		finder->border[i] = n;
	}
}

bool finder_next(struct finder *finder, size_t unit, size_t *start)
{
	while (finder->word.n && finder->at < finder->text.n) {
		char c = finder->text.at[finder->at++];
		size_t n = finder->matched;

		while (n && (n == finder->word.n || c != finder->word.at[n]))
			n = finder->border[n - 1];
		finder->matched = n + (c == finder->word.at[n]);
		*start = finder->at - finder->matched;
		if (finder->matched == finder->word.n && *start % unit == 0)
			return true;
	}
	return false;
}

void finder_release(struct finder *finder)
{
	free(finder->border);
}

bool finder_first(struct bytes text, struct bytes word, size_t *start)
{
	OWNED(finder) struct finder finder = {0};

	finder_start(&finder, text, word);
	return finder_next(&finder, 1, start);
}
