#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/json.h"
#include "proto/frame.h"

#define RAW(literal) ((struct bytes){literal, sizeof(literal) - 1})

static enum err_code parse_failure(struct bytes packed)
{
	OWNED(arena) struct arena arena = {0};
	struct message message;
	struct err err;

	assert_false(message_parse("any", packed, &arena, &message, &err));
	assert_null(arena.zone); /* refused before anything was allocated */
	return err.code;
}

static void a_frame_comes_back_as_it_was_sent(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf packed = {0};
	struct exec sent = {.argv = STRS("printf", "caf\xe9"),
	                    .input = RAW("a\0b"),
	                    .timeout_ms = INT64_MAX,
	                    .needs = {.hosts = STRS("example.org"), .admin = true}},
	            got;
	struct frame frame;
	struct err err;

	assert_true(frame_pack(&(struct frame){FRAME_REQUEST, 7, MSG_OF(exec, &sent), 250}, &packed, &err));
	struct bytes unread = {packed.at, packed.n - 1};

	assert_int_equal(frame_read(&unread, packed.n, &arena, &frame, &err), FRAME_PARTIAL);
	unread.n++;
	assert_int_equal(frame_read(&unread, packed.n - FRAME_PREFIX - 1, &arena, &frame, &err), FRAME_BAD);
	assert_int_equal(frame_read(&unread, packed.n - FRAME_PREFIX, &arena, &frame, &err), FRAME_WHOLE);
	assert_int_equal(unread.n, 0);
	assert_true(frame.kind == FRAME_REQUEST && frame.id == 7 && frame.deadline_ms == 250 &&
	            MSG_IS(frame.message, exec));
	assert_true(MSG_READ(frame.message, exec, &got, &arena, &err));
	assert_string_equal(got.argv.at[1], "caf\xe9");
	assert_null(got.argv.at[2]);
	assert_memory_equal(got.input.at, "a\0b", 3);
	assert_string_equal(got.needs.hosts.at[0], "example.org");
	assert_true(got.timeout_ms == INT64_MAX && got.needs.admin && !got.cwd);
}

static void announced_counts_are_checked_before_allocating(UNUSED void **state)
{
	assert_int_equal(parse_failure(RAW("\xdd\xff\xff\xff\xff")), ERR_LIMIT);
	assert_int_equal(parse_failure(RAW("\xdf\x7f\xff\xff\xff")), ERR_LIMIT);
	assert_int_equal(parse_failure(RAW("\xdc\xff\xff")), ERR_INVALID);
	assert_int_equal(parse_failure(RAW("\xdb\xff\xff\xff\xff")), ERR_INVALID);
	assert_int_equal(parse_failure(RAW("")), ERR_INVALID);
}

static void nesting_stops_at_the_limit(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	char nested[WIRE_MAX_DEPTH + 2] = {0};
	struct message message;
	struct err err;

	memset(nested, 0x91, WIRE_MAX_DEPTH + 1);
	assert_int_equal(parse_failure((struct bytes){nested, sizeof(nested)}), ERR_LIMIT);
	assert_true(message_parse("any", (struct bytes){nested + 1, sizeof(nested) - 1}, &arena, &message, &err));
}

static void a_bad_field_is_named(UNUSED void **state)
{
	static const char *const cases[][2] = {
	        {"{}", "argv is missing"},
	        {"{\"argv\": \"ls\"}", "argv: expected an array"},
	        {"{\"argv\": [\"a\\u0000b\"]}", "argv: expected a string with no NUL"},
	        {"{\"argv\": [], \"timeout_ms\": 1.5}", "timeout_ms: expected a 64-bit integer"},
	        {"{\"argv\": [], \"needs\": {\"admin\": 1}}", "needs: admin: expected true or false"},
	};

	for (size_t i = 0; i < countof(cases); i++) {
		OWNED(arena) struct arena arena = {0};
		struct message message;
		struct exec exec;
		struct err err;
		OWNED(json) json_t *json = json_parse(bytes_of(cases[i][0]), &err);

		assert_true(message_from_json("exec", json, &arena, &message, &err));
		assert_false(MSG_READ(message, exec, &exec, &arena, &err));
		assert_non_null(strstr(err.text, cases[i][1]));
	}
}

static void an_oversized_frame_is_not_packed(UNUSED void **state)
{
	OWNED(mem) char *huge = xalloc(WIRE_MAX_BYTES);
	OWNED(buf) struct buf packed = {0};
	struct err err;

	assert_false(
	        frame_pack(&(struct frame){FRAME_EVENT, 1, MSG(output, 1, {huge, WIRE_MAX_BYTES})}, &packed, &err));
	assert_true(err.code == ERR_LIMIT && packed.n == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_frame_comes_back_as_it_was_sent),
	        cmocka_unit_test(announced_counts_are_checked_before_allocating),
	        cmocka_unit_test(nesting_stops_at_the_limit),
	        cmocka_unit_test(a_bad_field_is_named),
	        cmocka_unit_test(an_oversized_frame_is_not_packed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
