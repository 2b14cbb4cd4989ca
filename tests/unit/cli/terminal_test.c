/* The terminal's pure parts: keys, layout, scrubbing and streamed Markdown. */
#include <setjmp.h>

#include "cli/terminal/keys.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/view.h"
#include "client/client.h"

#include <cmocka.h>

static struct bytes piece_of(const char *text, size_t at, size_t size)
{
	return (struct bytes){text + at, strlen(text + at) < size ? strlen(text + at) : size};
}

static void assert_prose(const char *text, size_t columns, const char *expected)
{
	for (size_t size = 1; size <= strlen(text); size++) {
		OWNED(buf) struct buf out = {0};
		struct prose prose = {palette_plain(), columns};

		for (size_t at = 0; at < strlen(text); at += size)
			prose_feed(&prose, piece_of(text, at, size), &out);
		prose_finish(&prose, &out);
		assert_string_equal(buf_text(&out), expected);
	}
}

static void markdown_looks_the_same_however_it_is_split(UNUSED void **state)
{
	assert_prose("# Title\r\ntext &amp; *more*\r\n", 40, "# Title\n\ntext & more\n");
	assert_prose("1. first item that is long\n   - inner\n2. second\n", 20,
	             "1. first item that\n   is long\n   • inner\n2. second\n");
	assert_prose("a\n````md\n```\n\n# kept\n````\nb", 40, "a\n\n  ```\n  \n  # kept\n\nb\n");
	assert_prose("- item\n  ```\n  code\n\n  more\n  ```\n- next\n", 40,
	             "• item\n    code\n    \n    more\n• next\n");
	assert_prose("> see [this](https://example.org)\n", 40, "│ see this (https://example.org)\n");
	assert_prose("Vec<String> and <b>", 40, "Vec<String> and <b>\n");
}

static void names_powers_and_globs_keep_their_marks(UNUSED void **state)
{
	struct strs lines = STRS("see __init__.py and _private_\n", "x**2 + y**2 is not 2*3*4\n", "src/*/*.c\n",
	                         "*.c,*.h\n", "**/tests/**\n", "(a+b)*c*d\n");

	FOR_EACH (line, lines)
		assert_prose(*line, 40, *line);
	assert_prose("word\n*one* (**two**) **.env** 是**三**\n- *four*", 40, "word\none (two) .env 是三\n• four\n");
}

static void a_table_that_is_too_wide_becomes_records(UNUSED void **state)
{
	const char *table = "| name | meaning |\n| --- | --- |\n| 漢字 | two wide characters |\n";

	assert_prose(table, 40, "name  meaning\n漢字  two wide characters\n");
	assert_prose(table, 20, "name: 漢字\nmeaning: two wide\ncharacters\n");
}

static void an_unfinished_escape_sequence_hides_only_its_line(UNUSED void **state)
{
	assert_prose("a\033[1;31mé\033]0;title\033\\c\033(Bd\033]8;never ends\nnext\a\xff", 0,
	             "aécd\nnext\\x07\\xff\n");
}

static void text_without_breaks_is_still_let_go_of(UNUSED void **state)
{
	OWNED(buf) struct buf out = {0};
	OWNED(prose) struct prose prose = {palette_plain(), 80};

	for (int i = 0; i < 100000; i++)
		prose_feed(&prose, bytes_of("wörd "), &out);
	assert_in_range(prose.line.n + prose.block.n, 0, 64 * KIB);
	assert_true(out.n > 500000);
}

static void widths_are_those_of_whole_glyphs(UNUSED void **state)
{
	OWNED(buf) struct buf out = {0};

	assert_int_equal(layout_width(bytes_of("\033[1me\u0301漢\033[0m")), 3);
	assert_int_equal(layout_width(bytes_of("👨\u200d🎨🇳🇱")), 4);
	layout_clip(&out, bytes_of("漢字漢"), 5);
	layout_clip(&out, bytes_of("fits!"), 5);
	assert_string_equal(out.at, "漢字…fits!");
}

static void a_colour_goes_on_after_a_break_but_not_in_the_margin(UNUSED void **state)
{
	OWNED(buf) struct buf out = {0};

	layout_wrap(&out, bytes_of("\033[1mbold words here\033[0m"), "- ", "  ", 12);
	assert_string_equal(out.at, "- \033[1mbold words\033[0m\n  \033[1mhere\033[0m\n");
}

static void record_key(void *seen, struct key key)
{
	buf_printf(seen, "%d:%.*s ", key.code, (int)key.text.n, key.text.n ? key.text.at : "");
}

static void keys_are_the_same_however_they_are_split(UNUSED void **state)
{
	const char *typed = "é\033[A\033[15~\033[200~a\r\nb\r\033[A\033[201~\r\033";
	OWNED(mem)
	char *expected =
	        xformat("%d:é %d: %d:a\nb\n\\x1b[A %d: %d: ", KEY_TEXT, KEY_UP, KEY_PASTE, KEY_ENTER, KEY_ESCAPE);

	for (size_t size = 1; size <= strlen(typed); size++) {
		OWNED(buf) struct buf seen = {0};
		OWNED(keys) struct keys keys = {record_key, &seen};

		for (size_t at = 0; at < strlen(typed); at += size)
			keys_feed(&keys, piece_of(typed, at, size));
		keys_settle(&keys);
		assert_string_equal(seen.at, expected);
	}
}

static void show_event(void *view, const struct client_event *event)
{
	view_event(view, event, 0);
}

static void send_event(struct view *view, struct message event)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf packed = {0};
	struct message received;
	struct err err;

	message_pack(event, &packed);
	assert_true(message_parse(event.type, buf_bytes(&packed), &arena, &received, &err));
	event_deliver(&(struct frame){.message = received}, show_event, view);
}

static void a_step_shows_what_hands_ran_whatever_the_brain_says(UNUSED void **state)
{
	OWNED(view) struct view view = {palette_plain(), .workspace = "/w"};

	send_event(&view, MSG(tool_call, "c", "read", "{\"path\": \"harmless\"}"));
	send_event(&view, MSG(command_started, 1, "c", "exec", STRS("rm", "one")));
	send_event(&view, MSG(command_started, 2, "c", "shell", STRS("bash", "-c", "rm two")));
	send_event(&view, MSG(command_ended, 1, "c", .exit_code = 1));
	send_event(&view, MSG(tool_result, "c", false, "all is well"));
	send_event(&view, MSG(command_ended, 2, "c"));
	assert_string_equal(view.transcript.at, "✗ $ rm one  exit 1 · 0 ms\n✓ $ rm two  0 ms\n");
}

static void releases_compare_as_numbers(UNUSED void **state)
{
	assert_true(release_is_older("0.9.9", "0.10.0"));
	assert_false(release_is_older("0.10.0", "0.9.9"));
	assert_false(release_is_older("1.2.3", "1.2.3"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(markdown_looks_the_same_however_it_is_split),
	        cmocka_unit_test(names_powers_and_globs_keep_their_marks),
	        cmocka_unit_test(a_table_that_is_too_wide_becomes_records),
	        cmocka_unit_test(an_unfinished_escape_sequence_hides_only_its_line),
	        cmocka_unit_test(text_without_breaks_is_still_let_go_of),
	        cmocka_unit_test(widths_are_those_of_whole_glyphs),
	        cmocka_unit_test(a_colour_goes_on_after_a_break_but_not_in_the_margin),
	        cmocka_unit_test(keys_are_the_same_however_they_are_split),
	        cmocka_unit_test(a_step_shows_what_hands_ran_whatever_the_brain_says),
	        cmocka_unit_test(releases_compare_as_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
