/* The terminal's pure parts: keys, layout, scrubbing and streamed Markdown. */
#include <setjmp.h>

#include "cli/terminal/fuzzy.h"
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

static void spell_key(void *seen, struct key key)
{
	static const char *const names[] = {[KEY_ENTER] = "<enter>", [KEY_NEWLINE] = "<newline>", [KEY_TAB] = "<tab>",
	                                    [KEY_ESCAPE] = "<esc>",  [KEY_EDIT] = "<edit>",       [KEY_YANK] = ""};

	buf_puts(seen, key.code == KEY_PASTE ? "[" : names[key.code] ?: "");
	buf_add(seen, key.text.at, key.text.n);
	buf_puts(seen, key.code == KEY_PASTE ? "]" : "");
}

/* An empty piece is a pause. */
static void assert_keys(struct strs pieces, const char *expected)
{
	OWNED(buf) struct buf seen = {0};
	OWNED(keys) struct keys keys = {spell_key, &seen, .finds_pastes = true};

	FOR_EACH (piece, pieces) {
		if (**piece)
			keys_feed(&keys, bytes_of(*piece));
		else
			keys_settle(&keys);
	}
	keys_settle(&keys);
	assert_string_equal(seen.at, expected);
}

static void a_line_end_that_text_follows_at_once_is_pasted(UNUSED void **state)
{
	assert_keys(STRS("a\r", "b\tc\r"), "a[\nb\tc\n]");
	assert_keys(STRS("a\r\nb\r\n"), "a[\nb\n]");
	assert_keys(STRS("a", "\r", "b", "\r"), "a[\nb\n]");
	assert_keys(STRS("a\rb", "", "\r"), "a[\nb]<enter>");
}

static void a_scripts_enter_is_enter(UNUSED void **state)
{
	assert_keys(STRS("a\r", "", "b\t\r", "", "\033"), "a<enter>b<tab><enter><esc>");
	assert_keys(STRS("a\r\n"), "a<enter>");
	assert_keys(STRS("a\n", "", "\030", "\005"), "a<newline><edit>");
	assert_keys(STRS("a\nb\r"), "a[\nb]<enter>");
	assert_keys(STRS("a\rb", "\r"), "a[\nb]<enter>");
}

static void assert_ranked(const char *typed, struct strs paths)
{
	for (size_t i = 1; i < paths.n; i++)
		assert_true(fuzzy_score(typed, paths.at[i - 1]) > fuzzy_score(typed, paths.at[i]));
}

static void the_nearest_name_comes_first(UNUSED void **state)
{
	assert_ranked("main", STRS("main.c", "src/deep/main.c", "domain.c", "main/other.c", "mean_rain.c", "none"));
	assert_ranked("hc", STRS("net/http_client.c", "net/which.c"));
	assert_ranked("cli/chat", STRS("cli/chat/", "cli/chat/chat.c", "client/each/at.c"));
	assert_ranked("readme", STRS("README.md", "docs/README.md"));
}

static void a_hunks_lines_are_numbered_whatever_they_look_like(UNUSED void **state)
{
	OWNED(buf) struct buf out = {0};
	struct diff_place place = {0};

	paint_diff_piece(&out, bytes_of("--- a\n+++ a\n@@ -9,2 +9,2 @@\n--- x\n"), &place, palette_plain());
	paint_diff_piece(&out, bytes_of("+++ y\n z\n@@ -30 +30,0 @@\n-\033\n--- b\n@@\n+asked\n"), &place,
	                 palette_plain());
	assert_string_equal(out.at,
	                    "--- a\n+++ a\n   9 --- x\n   9 +++ y\n  10  z\n   ⋮\n  30 -\\x1b\n--- b\n@@\n+asked\n");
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

static void a_sub_agents_command_is_shown_though_its_task_never_ends(UNUSED void **state)
{
	OWNED(view) struct view view = {palette_plain(), .workspace = "/w"};

	send_event(&view, MSG(tool_call, "t", "task", "{}"));
	send_event(&view, MSG(task_started, "t", "ant", "look"));
	send_event(&view, MSG(command_started, 1, "t/c", "exec", STRS("rm", "one"), .task = "ant"));
	send_event(&view, MSG(command_ended, 1, "t/c"));
	send_event(&view, MSG(command_started, 2, "t/d", "exec", STRS("rm", "two"), .task = "ant"));
	send_event(&view, MSG(command_started, 3, "u/c", "exec", STRS("rm", "three"), .task = "no\033one"));
	view_settle(&view);
	assert_string_equal(view.transcript.at,
	                    "· ant: look\n  ✓ $ rm one  0 ms\n  · $ rm two\n· no\\x1bone: $ rm three\n");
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
	        cmocka_unit_test(a_line_end_that_text_follows_at_once_is_pasted),
	        cmocka_unit_test(a_scripts_enter_is_enter),
	        cmocka_unit_test(the_nearest_name_comes_first),
	        cmocka_unit_test(a_hunks_lines_are_numbered_whatever_they_look_like),
	        cmocka_unit_test(a_sub_agents_command_is_shown_though_its_task_never_ends),
	        cmocka_unit_test(releases_compare_as_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
