/* Unified diffs: that they apply, that they are short, and that their cost is bounded. */
#include <setjmp.h>

#include "common/os/os.h"
#include "journal/diff/compare.h"

#include <cmocka.h>

#define MOST_LINES 40

static uint32_t next_random(uint32_t *seed)
{
	return (*seed = *seed * 1664525 + 1013904223) >> 8;
}

/* Each line is one letter, so line i starts at byte 2i. */
static void make_text(struct buf *text, uint32_t *seed, uint32_t lines, uint32_t letters)
{
	while (lines--)
		buf_add(text, (char[]){(char)('a' + next_random(seed) % letters), '\n'}, 2);
}

/* Checks that the diff turns one text into the other, and returns how many lines it changes. */
static int count_edits(struct bytes before, struct bytes after)
{
	OWNED(buf) struct buf diff = {0};
	OWNED(buf) struct buf result = {0};
	size_t taken = 0;
	int edits = 0;

	unified_hunks(before, after, &diff);
	for (const char *line = buf_text(&diff); *line; line = strchr(line, '\n') + 1) {
		if (*line == '@') {
			char *rest;
			size_t start = 2 * strtoul(line + strlen("@@ -"), &rest, 10);

			start -= str_starts(rest, ",0 ") ? 0 : 2;
			buf_add(&result, before.at + taken, start - taken);
			taken = start;
			continue;
		}
		if (*line != '+') {
			assert_int_equal(before.at[taken], line[1]);
			taken += 2;
		}
		if (*line != '-')
			buf_add(&result, line + 1, 2);
		edits += *line != ' ';
	}
	buf_add(&result, before.at + taken, before.n - taken);
	assert_int_equal(result.n, after.n);
	assert_memory_equal(buf_text(&result), after.at, after.n);
	return edits;
}

static void a_small_diff_applies(void **state UNUSED)
{
	for (uint32_t round = 0, seed = 1; round < 5000; round++) {
		OWNED(buf) struct buf a = {0};
		OWNED(buf) struct buf b = {0};

		make_text(&a, &seed, next_random(&seed) % MOST_LINES, 1 + round % 6);
		make_text(&b, &seed, next_random(&seed) % MOST_LINES, 1 + round % 5);
		count_edits(buf_bytes(&a), buf_bytes(&b));
	}
}

static void a_few_changes_to_a_million_lines_give_a_short_diff(void **state UNUSED)
{
	OWNED(buf) struct buf a = {0};
	OWNED(buf) struct buf b = {0};
	uint32_t seed = 1;

	make_text(&a, &seed, 1000000, 20);
	for (size_t at = 0; at < a.n; at += a.n / 5) {
		buf_puts(&b, "x\ny\n");
		buf_add(&b, a.at + at + 2, a.n / 5 - 2);
	}
	assert_int_equal(count_edits(buf_bytes(&a), buf_bytes(&b)), 15);
}

/* The shortest diff of these would take some 10^12 steps. Past the first part, every line is shown as changed. */
static void a_hopeless_diff_is_cut_short_and_still_applies(void **state UNUSED)
{
	OWNED(buf) struct buf a = {0};
	OWNED(buf) struct buf b = {0};
	uint32_t seed = 1;

	make_text(&a, &seed, 1000000, 20);
	make_text(&b, &seed, 1000000, 20);
	assert_true(count_edits(buf_bytes(&a), buf_bytes(&b)) > 1700000);
}

static void a_missing_last_newline_is_a_change(void **state UNUSED)
{
	OWNED(buf) struct buf diff = {0};

	unified_hunks(bytes_of("a\nb"), bytes_of("a\nb\n"), &diff);
	assert_string_equal(diff.at, "@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+b\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_small_diff_applies),
	        cmocka_unit_test(a_few_changes_to_a_million_lines_give_a_short_diff),
	        cmocka_unit_test(a_hopeless_diff_is_cut_short_and_still_applies),
	        cmocka_unit_test(a_missing_last_newline_is_a_change),
	};

	os_init(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
