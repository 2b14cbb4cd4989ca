#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/arena.h"
#include "common/text.h"

static void expect(void (*convert)(struct buf *, struct bytes), const char *given, const char *wanted)
{
	OWNED(buf) struct buf out = {0};

	convert(&out, bytes_of(given));
	assert_string_equal(buf_text(&out), wanted);
}

static void quote(struct buf *out, struct bytes word)
{
	text_quote(out, word.at);
}

static void what_a_terminal_would_act_on_is_spelled_out(UNUSED void **state)
{
	const char override[] = {'a', '\xe2', '\x80', '\xae', 'b', 0};

	expect(text_visible, "a\033[2Jb\r\n\tc", "a\\x1b[2Jb\\r\n\tc");
	expect(text_visible, "\xc2\x9b \x9b é", "\\u009b \\x9b é");
	expect(text_visible, override, "a\\u202eb");
	expect(text_visible_line, "a\nb\xe2\x80\x8d", "a\\nb\\u200d");
}

static void invalid_bytes_are_replaced(UNUSED void **state)
{
	expect(text_repair, "é\xff!\xed\xa0\x80\xc3", "é\uFFFD!\uFFFD\uFFFD\uFFFD\uFFFD");
}

static void a_quoted_word_is_one_word(UNUSED void **state)
{
	expect(quote, "src/a.c", "src/a.c");
	expect(quote, "", "''");
	expect(quote, "it's $HOME", "'it'\\''s $HOME'");
	expect(quote, "a\n'\\", "$'a\\n\\'\\\\'");
}

static void a_cut_splits_no_character(UNUSED void **state)
{
	static const size_t wanted[] = {0, 1, 1, 3, 3, 3, 3, 7, 7};

	for (size_t max = 0; max < countof(wanted); max++)
		assert_int_equal(text_cut(bytes_of("aé\U0001F600"), max), wanted[max]);
}

static void a_typo_finds_its_word(UNUSED void **state)
{
	assert_string_equal(text_closest("udno", STRS("redo", "undo", "run")), "undo");
	assert_null(text_closest("banana", STRS("redo", "undo", "run")));
}

static void a_list_of_strings_always_ends_with_null(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	struct strs list = {0};

	for (size_t i = 0; i < 100; i++) {
		strs_add(&arena, &list, arena_format(&arena, "%zu", i));
		assert_null(list.at[list.n]);
	}
	assert_string_equal(list.at[63], "63");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_a_terminal_would_act_on_is_spelled_out),
	        cmocka_unit_test(invalid_bytes_are_replaced),
	        cmocka_unit_test(a_quoted_word_is_one_word),
	        cmocka_unit_test(a_cut_splits_no_character),
	        cmocka_unit_test(a_typo_finds_its_word),
	        cmocka_unit_test(a_list_of_strings_always_ends_with_null),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
