/* Compaction keeps a conversation whole and within its budget, whatever the budget. */
#include <setjmp.h>

#include "brain/context.h"
#include "common/text.h"

#include <cmocka.h>

static void add_prompt(json_t *messages, const char *text)
{
	json_array_append_new(messages, json_pack("{ss ss sb}", "role", "user", "text", text, "prompt", true));
}

/* A reply with three calls, whose results come last first. */
static void add_step(json_t *messages, size_t result_bytes)
{
	OWNED(buf) struct buf text = {0};
	json_t *calls = json_array();

	while (text.n < result_bytes)
		buf_puts(&text, "漢 word ");
	for (int i = 0; i < 3; i++)
		json_array_append_new(calls,
		                      json_pack("{so ss so}", "id",
		                                json_sprintf("%zu-%d", json_array_size(messages), i), "name", "write",
		                                "arguments", json_sprintf("{\"content\": \"%s\"}", buf_text(&text))));
	json_array_append_new(messages, json_pack("{ss ss so}", "role", "assistant", "text", "", "calls", calls));
	for (size_t i = 3; i-- > 0;) {
		OWNED(json) json_t *unanswered = messages_unanswered(messages);
		OWNED(json) json_t *result = message_answering(json_array_get(calls, i), false, buf_bytes(&text));

		assert_int_equal(json_array_size(unanswered), i + 1);
		messages_place(messages, result);
	}
}

static void assert_whole(const json_t *messages)
{
	json_t *call;
	size_t i;

	assert_true(message_is(json_array_get(messages, 0), "user"));
	for (size_t at = 0; at < json_array_size(messages);) {
		const json_t *message = json_array_get(messages, at++);

		assert_false(message_is(message, "tool"));
		json_array_foreach (message_calls(message), i, call) {
			struct err err;
			OWNED(json) json_t *arguments = json_parse(member_bytes(call, "arguments"), &err);

			assert_true(json_is_object(arguments));
			assert_string_equal(json_text_at(json_array_get(messages, at++), "call"),
			                    json_text_at(call, "id"));
		}
	}
}

static void compact(json_t *messages, int64_t budget)
{
	OWNED(buf) struct buf digest = {0}, transcript = {0};
	size_t cut = context_trim(messages, budget / 2) > budget ? context_cut(messages, budget / 4) : 0;

	if (cut) {
		context_transcript(&transcript, messages, cut, budget);
		assert_in_range(text_tokens(buf_bytes(&transcript)), 1, budget * 11 / 10);
		context_digest(&digest, messages, cut, context_summary_room(budget));
		context_fold(messages, cut, buf_bytes(&digest), bytes_of("THE PLAN"), budget);
	}
	assert_int_equal(context_squeeze(messages, budget), SQUEEZE_SPARED_USER);
}

static void both_requests_and_the_plan_survive_any_number_of_folds(UNUSED void **state)
{
	for (int64_t budget = 1500; budget < 12000; budget = budget * 3 / 2) {
		OWNED(json) json_t *messages = json_array();

		for (size_t step = 0; step < 60; step++) {
			if (step % 30 == 0)
				add_prompt(messages, step ? "THE REQUEST" : "THE TASK");
			add_step(messages, step * step * 7919 % 3000);
			compact(messages, budget);
			assert_whole(messages);
			assert_in_range(messages_tokens(messages), 1, budget);
		}

		const char *fold = json_text_at(json_array_get(messages, 0), "text");

		assert_true(strstr(fold, "THE TASK") && strstr(fold, "current request\nTHE REQUEST") &&
		            strstr(fold, "THE PLAN"));
	}
}

static void what_cannot_fit_is_refused(UNUSED void **state)
{
	OWNED(json) json_t *messages = json_array();

	add_prompt(messages, "task");
	add_step(messages, 1000);
	assert_int_equal(context_squeeze(messages, 100), SQUEEZE_FAILED);
	assert_whole(messages);
}

static void abridging_keeps_characters_whole(UNUSED void **state)
{
	OWNED(buf) struct buf text = {0};

	while (text.n < 400)
		buf_puts(&text, "é漢😀");
	for (size_t max = 0; max < text.n + 5; max++) {
		OWNED(buf) struct buf out = {0};

		text_abridge(&out, buf_bytes(&text), max);
		assert_true(text_valid(buf_bytes(&out)));
		assert_in_range(out.n, 1, max > 48 ? max : 48);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(both_requests_and_the_plan_survive_any_number_of_folds),
	        cmocka_unit_test(what_cannot_fit_is_refused),
	        cmocka_unit_test(abridging_keeps_characters_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
