#include "cli/terminal/fuzzy.h"

#define ANY_MATCH 1000 /* more than length can take off */
#define FOR_WORD_START 300
#define FOR_WORD_END 300
#define FOR_RUN 400
#define FOR_NAME 400 /* all of it lies in a path's last part */
#define FOR_WHOLE_NAME 1000
#define TYPED_MAX_BYTES 1024
#define STARTS_TRIED 8

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool same(char a, char b)
{
	return a == b || (is_upper(a) && a + ('a' - 'A') == b) || (is_upper(b) && b + ('a' - 'A') == a);
}

static bool starts_word(const char *text, const char *at)
{
	return at == text || strchr("/_-.: ", at[-1]) || (is_upper(*at) && !is_upper(at[-1]));
}

/* Each letter takes the first place that it can, from `at` on. */
static int score_from(const char *typed, const char *text, const char *at)
{
	int score = ANY_MATCH;
	bool in_run = false;

	for (const char *last = NULL; *typed; typed++, last = at++) {
		while (*at && !same(*at, *typed))
			at++;
		if (!*at)
			return 0;
		in_run = last && last + 1 == at;
		score += in_run ? FOR_RUN : starts_word(text, at) ? FOR_WORD_START : 0;
	}
	return score + (in_run && strchr("./", *at) ? FOR_WORD_END : 0);
}

static int best_score(const char *typed, const char *text)
{
	int best = score_from(typed, text, text), tried = 0;

	for (const char *at = text; best && *at && tried < STARTS_TRIED; at++) {
		if (!same(*at, *typed))
			continue;

		int score = score_from(typed, text, at);

		best = score > best ? score : best;
		tried++;
	}
	return best;
}

int fuzzy_score(const char *typed, const char *text)
{
	int score = strlen(typed) > TYPED_MAX_BYTES ? 0 : best_score(typed, text);

	if (!score)
		return 0;

	size_t length = strlen(text), end = length - (length && text[length - 1] == '/'), start = end;

	while (start && text[start - 1] != '/')
		start--;

	int in_name = best_score(typed, text + start);

	if (in_name && in_name + FOR_NAME > score)
		score = in_name + FOR_NAME + (strlen(typed) == end - start ? FOR_WHOLE_NAME : 0);
	return score - (length < ANY_MATCH ? (int)length : ANY_MATCH - 1);
}
