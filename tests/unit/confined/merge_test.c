/* Three-way merges: what merges, what is refused, and that nothing of ours is lost or misplaced. */
#include <setjmp.h>

#include "common/os/encoding.h"
#include "common/os/os.h"
#include "confined/undo/merge.h"

#include <cmocka.h>

#define BOM "\xef\xbb\xbf"

static const struct example {
	const char *base, *ours, *theirs, *merged; /* NULL for a conflict */
} examples[] = {
        /* Neighbours. */
        {"1\n2\n3\n", "1\n2\nO\n", "1\nT\n3\n", "1\nT\nO\n"},
        {"1\n2\n3\n", "O\n2\n3\n", "1\n3\n", "O\n3\n"},
        {"1\n2\n", "1\nO\n", "1\nT\n2\n", "1\nT\nO\n"},
        {"1\n2\n", "1\nO\n2\n", "1\nT\n", "1\nO\nT\n"},
        {"1\n2\n3\n", "1\n3\n", "1\n2\n", "1\n"},
        /* Ours goes on from lines that theirs drops. */
        {"1\nstep\n", "1\nstep\nO\n", "1\n", NULL},
        {"1\nstep\n", "1\nO\nstep\n", "1\n", NULL},
        {"e\n}\n\nf\n}\n", "e\n}\n\nf\n}\n\ng\n}\n", "e\n}\n", NULL},
        {"e\n}\n\nf\n}\n", "E\n}\n\nf\n}\n", "e\n}\n", "E\n}\n"},
        /* The same change. */
        {"1\n2\n3\n4\n", "1\nX\n3\nO\n", "1\nX\n3\n4\n", "1\nX\n3\nO\n"},
        {"1\n2\n", "1\nX\n2\n", "1\nX\n2\n", "1\nX\n2\n"},
        /* The last line's end. */
        {"1\n2", "1\n2\nO", "T\n2", "T\n2\nO"},
        {"1\n2", "1\n2\nO", "1\nT\n", "1\nT\nO"},
        {"1\r\n2", "1\r\n2\r\nO\r\n", "1\r\nT", "1\r\nT\r\nO\r\n"},
        {"1\n2\n", "1\n2\nO\n", "1\nT", "1\nT\nO\n"},
        {"1\n2\n", "O\n2\n", "1\n2", "O\n2"},
        {"1\n2", "1\n2\n", "1\nT", "1\nT\n"},
        {"1\n", "1", "1\nT\n", "1\nT"},
        /* The mark. */
        {BOM "1\n", BOM "O\n1\n", BOM "T\n", BOM "O\nT\n"},
        {"1\n2\n", "1\nO\n", BOM "T\n2\n", BOM "T\nO\n"},
        {BOM "1\n2\n", "1\n2\n", BOM "T\n2\n", "T\n2\n"},
        /* Overlaps. */
        {"1\n2\n", "1\nO\n", "1\nT\n", NULL},
        {"1\n2\n", "1\nO\n", "1\n", NULL},
        {"1\n2\n", "1\n2\r\n", "1\nT\n", NULL},
        {"1\n2\n3\n", "1\n2\nO\n3\n", "1\n", NULL},
        {"1\n2\n", "1\nO\n2\n", "1\nT\n2\n", NULL},
        {"1\n", "1\nO\n", "1\nT\n", NULL},
        {"", "O\n", "T\n", NULL},
        /* A diff's choice among repeated lines would double a line, drop one, or decide the order. */
        {"1\n2\n", "O\na\n2\n", "1\na\n2\n", NULL},
        {"1\na\na\n2\n", "O\na\n2\n", "1\na\n2\n", NULL},
        {"1\na\na\n2\n", "O\na\n2\n", "1\na\nT\n", NULL},
        {"a\na\na\n", "a\nO\na\n", "a\na\n", NULL},
        /* The CR and the LF would become one line's end. */
        {"1\n2\n\n", "O\r2\n\n", "1\n\n", NULL},
};

static void check(struct bytes base, struct bytes ours, struct bytes theirs, const struct bytes *merged)
{
	OWNED(buf) struct buf out = {0};
	bool done = merge_text(base, ours, theirs, &out);

	if (done != (merged != NULL) || !bytes_eq(buf_bytes(&out), merged ? *merged : bytes_of("")))
		fail_msg("base:\n%.200s\nours:\n%.200s\ntheirs:\n%.200s\ngave:\n%.200s", base.at, ours.at, theirs.at,
		         done ? buf_text(&out) : "a conflict");
}

static void each_example_merges_or_is_refused(void **state UNUSED)
{
	for (const struct example *at = examples; at < examples + countof(examples); at++) {
		struct bytes merged = bytes_of(at->merged);

		check(bytes_of(at->base), bytes_of(at->ours), bytes_of(at->theirs), at->merged ? &merged : NULL);
	}
}

#define RAW(text) ((struct bytes){text, sizeof(text) - 1})

static void only_text_in_one_charset_merges(void **state UNUSED)
{
	struct bytes base = RAW("\xff\xfex\0\n\0"), theirs = RAW("\xff\xfet\0\n\0");

	check(RAW("1\n2\n3"), RAW("O\n2\n3"), RAW("1\n2\nT"), &RAW("O\n2\nT"));
	check(RAW("1\n2\n3"), RAW("O\n2\n3"), RAW("1\n2\n\0"), NULL);
	check(base, RAW("\xff\xfex\0\n\0o\0"), theirs, &RAW("\xff\xfet\0\n\0o\0"));
	check(base, RAW("\xff\xfex\0\n\0o"), theirs, NULL);
	check(base, RAW("\xff\xfex\0\n\0\0\0"), theirs, NULL);
	check(base, RAW("\xfe\xff\0x\0\n\0o"), theirs, NULL);
	check(base, RAW("x\no"), theirs, NULL);
}

enum { BASE, OURS, THEIRS, MERGED, TEXTS };

struct story {
	uint32_t seed;
	enum charset charset;
	uint32_t ends; /* which of LF, CRLF and CR; past those, a mixture */
	bool repeats;  /* whether half of the lines come from a set of two */
	int lines;
	struct buf texts[TEXTS];
};

static void story_release(struct story *story)
{
	for (int i = 0; i < TEXTS; i++)
		buf_release(&story->texts[i]);
}

static uint32_t pick(struct story *story, uint32_t below)
{
	return ((story->seed = story->seed * 1664525 + 1013904223) >> 12) % below;
}

static void add_unit(const struct story *story, struct buf *out, unsigned unit)
{
	const char both[] = {(char)(unit >> 8), (char)unit, (char)(unit >> 8)};

	buf_add(out, both + (story->charset != CHARSET_UTF16BE), charset_unit_size(story->charset));
}

/* Past its number, a line has what no converter would keep: Latin-1, half a surrogate pair, a unit made of LF and CR.
 */
static void add_lines(struct story *story, uint32_t count, unsigned texts)
{
	while (count--) {
		OWNED(buf) struct buf line = {0};
		bool repeated = story->repeats && pick(story, 2);
		OWNED(mem)
		char *name = repeated ? xformat("%c", 'a' + pick(story, 2)) : xformat("<%d>", story->lines++);
		uint32_t end = story->ends < 3 ? story->ends : pick(story, 3);

		for (const char *c = name; *c; c++)
			add_unit(story, &line, (unsigned char)*c);
		if (!repeated)
			add_unit(story, &line, charset_is_utf16(story->charset) && pick(story, 2) ? 0x0a0d : 0xd8e9);
		if (end > 0)
			add_unit(story, &line, '\r');
		if (end < 2)
			add_unit(story, &line, '\n');
		for (int i = 0; i < TEXTS; i++)
			if (texts & 1U << i)
				buf_add(&story->texts[i], line.at, line.n);
	}
}

/* Writes all four texts from one list of changes, and returns whether two of them add lines at one place, or ours
 * adds some where theirs drops some. */
static bool tell(struct story *story)
{
	bool clash = false, last_grew = false, last_plain = false;
	int last = BASE, run = 0;

	for (uint32_t parts = pick(story, 9); parts--;) {
		int side = (int)pick(story, 3), other = OURS + THEIRS - side;
		uint32_t removed = pick(story, 3), added = removed ? pick(story, 3) : 1 + pick(story, 2);

		/* Two changes of one side with no line between them would be one change. */
		if (side == BASE || side == last || run == 2) {
			add_lines(story, 1 + removed, ~0U);
			last = BASE, run = 0, last_grew = last_plain = false;
			continue;
		}
		add_lines(story, removed, 1U << BASE | 1U << other);
		add_lines(story, added, 1U << side | 1U << MERGED);

		bool plain = side == OURS ? !removed : !added;

		clash |= (last_grew && added > removed) || (last_plain && plain);
		last = side, last_grew = added > removed, last_plain = plain;
		run = run && !removed ? 2 : 1;
	}
	return clash;
}

static void changes_to_different_lines_merge_exactly_in_any_encoding(void **state UNUSED)
{
	int clashes = 0;

	for (uint32_t round = 0; round < 6000; round++) {
		OWNED(story) struct story story = {round, round % 3, round / 3 % 4};

		for (int i = 0; i < TEXTS; i++)
			if (charset_is_utf16(story.charset))
				add_unit(&story, &story.texts[i], 0xfeff);
			else
				buf_puts(&story.texts[i], round % 5 ? "" : BOM);

		bool clash = tell(&story);
		struct bytes merged = buf_bytes(&story.texts[MERGED]);

		clashes += clash;
		check(buf_bytes(&story.texts[BASE]), buf_bytes(&story.texts[OURS]), buf_bytes(&story.texts[THEIRS]),
		      clash ? NULL : &merged);
	}
	assert_in_range(clashes, 300, 3000);
}

/* The numbered lines of `text` that `side` has and `base` lacks. */
static void add_new_lines(struct buf *out, const char *text, const char *side, const char *base)
{
	for (const char *at = strchr(text, '<'); at; at = strchr(at + 1, '<')) {
		OWNED(mem) char *name = xformat("%.*s", (int)strcspn(at, ">") + 1, at);

		if (strstr(side, name) && !strstr(base, name))
			buf_puts(out, name);
	}
}

/* Here three texts can have more than one story, so the result need not be this one's. */
static void among_repeated_lines_each_new_line_comes_once_and_in_order(void **state UNUSED)
{
	int merges = 0, exact = 0;

	for (uint32_t round = 0; round < 6000; round++) {
		OWNED(story) struct story story = {round, .repeats = true};
		OWNED(buf) struct buf out = {0}, got = {0}, expected = {0};
		const struct buf *texts = story.texts;

		tell(&story);
		if (!merge_text(buf_bytes(&texts[BASE]), buf_bytes(&texts[OURS]), buf_bytes(&texts[THEIRS]), &out))
			continue;
		merges++;
		exact += bytes_eq(buf_bytes(&out), buf_bytes(&texts[MERGED]));
		for (const struct buf *side = &texts[OURS]; side <= &texts[THEIRS]; side++) {
			add_new_lines(&got, buf_text(&out), buf_text(side), buf_text(&texts[BASE]));
			add_new_lines(&expected, buf_text(side), buf_text(side), buf_text(&texts[BASE]));
		}
		assert_string_equal(buf_text(&got), buf_text(&expected));
	}
	assert_true(merges > 4000);
	assert_in_range(exact, merges * 98 / 100, merges);
}

static void add_numbers(struct buf *out, const char *first, int count, const char *last)
{
	buf_puts(out, first);
	for (int i = 0; i < count; i++)
		buf_printf(out, "%d\n", i);
	buf_puts(out, last);
}

static void a_file_too_long_to_compare_at_once_merges(void **state UNUSED)
{
	OWNED(buf) struct buf base = {0}, ours = {0}, theirs = {0}, merged = {0};

	add_numbers(&base, "1\n2\n", 300000, "3\n4\n");
	add_numbers(&ours, "O\nO\n2\n", 300000, "3\nO\n");
	add_numbers(&theirs, "1\n", 300000, "T\n4\n");
	add_numbers(&merged, "O\nO\n", 300000, "T\nO\n");
	check(buf_bytes(&base), buf_bytes(&ours), buf_bytes(&theirs), &(struct bytes){merged.at, merged.n});
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_example_merges_or_is_refused),
	        cmocka_unit_test(only_text_in_one_charset_merges),
	        cmocka_unit_test(changes_to_different_lines_merge_exactly_in_any_encoding),
	        cmocka_unit_test(among_repeated_lines_each_new_line_comes_once_and_in_order),
	        cmocka_unit_test(a_file_too_long_to_compare_at_once_merges),
	};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
