/* Server-sent events give the same result however their bytes are split. */
#include <setjmp.h>

#include "common/sse.h"

#include <cmocka.h>

static bool note(void *arg, const struct sse_event *event, UNUSED struct err *err)
{
	buf_printf(arg, "<%s|%s|%s>", event->name, event->id, event->data.at);
	return true;
}

static void expect_events(const char *stream, bool bare_lines, const char *wanted)
{
	for (size_t step = 1, n = strlen(stream); step <= n; step++) {
		OWNED(buf) struct buf seen = {0};
		OWNED(sse) struct sse sse = {note, &seen, bare_lines};
		struct err err;

		for (size_t at = 0; at < n; at += step)
			assert_true(sse_feed(&sse, (struct bytes){stream + at, n - at < step ? n - at : step}, &err));
		assert_true(sse_finish(&sse, &err));
		assert_string_equal(buf_text(&seen), wanted);
	}
}

static void every_line_end_works(UNUSED void **state)
{
	expect_events("data: a\n\ndata: b\r\n\r\ndata: c\r\rdata: d\r\ndata: e\n\r\n", false,
	              "<||a><||b><||c><||d\ne>");
}

static void comments_marks_and_unknown_fields_are_skipped(UNUSED void **state)
{
	expect_events("\357\273\277data:a\n: hello\nretry: 5\ndatum: x\ndata2: y\n\n:\n\n", false, "<||a>");
}

static void a_name_lasts_one_event_and_an_id_until_the_next(UNUSED void **state)
{
	expect_events("event: x\nid: 7\ndata:  a\n\nevent: lost\n\ndata\n\n", false, "<x|7| a><|7|>");
}

static void the_last_event_needs_no_blank_line(UNUSED void **state)
{
	expect_events("data: a\n\ndata: b", false, "<||a><||b>");
}

static void bare_lines_are_events(UNUSED void **state)
{
	expect_events("{1}\r\n\n{2}\n{3}", true, "<||{1}><||{2}><||{3}>");
}

static void an_endless_event_is_refused(UNUSED void **state)
{
	OWNED(mem) char *line = xformat("data: %*s\n", (int)MIB, "");
	OWNED(sse) struct sse sse = {note};
	struct err err;
	int64_t fed = 0;

	while (sse_feed(&sse, bytes_of(line), &err))
		assert_true((fed += MIB) <= SSE_MAX_EVENT);
	assert_int_equal(fed, SSE_MAX_EVENT - MIB);
	assert_int_equal(err.code, ERR_LIMIT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(every_line_end_works),
	        cmocka_unit_test(comments_marks_and_unknown_fields_are_skipped),
	        cmocka_unit_test(a_name_lasts_one_event_and_an_id_until_the_next),
	        cmocka_unit_test(the_last_event_needs_no_blank_line),
	        cmocka_unit_test(bare_lines_are_events),
	        cmocka_unit_test(an_endless_event_is_refused),
	};

	return cmocka_run_group_tests_name("sse", tests, NULL, NULL);
}
