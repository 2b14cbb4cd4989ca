/* What a mistyped word was meant to be. */
#include <ctype.h>

#include "common/text.h"

#define TYPO_MAX_LENGTH 64

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t an, const char *b, size_t bn)
{
	size_t d[TYPO_MAX_LENGTH + 1][TYPO_MAX_LENGTH + 1];

	for (size_t i = 0; i <= an; i++) {
		for (size_t j = 0; j <= bn; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);

			d[i][j] = least(least(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				d[i][j] = least(d[i][j], d[i - 2][j - 2] + 1);
		}
	}
	return d[an][bn];
}

const char *text_closest(const char *word, struct strs candidates)
{
	size_t length = strlen(word), best = 2 + length / 4;
	const char *closest = NULL;

	FOR_EACH (candidate, candidates) {
		if (length > TYPO_MAX_LENGTH || strlen(*candidate) > TYPO_MAX_LENGTH)
			continue;
		size_t distance = length >= 3 && str_starts(*candidate, word)
		                          ? 1
		                          : edit_distance(word, length, *candidate, strlen(*candidate));
		if (distance < best) {
			best = distance;
			closest = *candidate;
		}
	}
	return closest;
}
