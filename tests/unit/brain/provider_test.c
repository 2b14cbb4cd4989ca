/* What the system tests cannot show on loopback: hosted services' own options, and damaged histories. */
#include <setjmp.h>

#include "brain/providers/address.h"

#include <cmocka.h>

#define JSON(...) #__VA_ARGS__

static json_t *request_for(const char *service, const char *messages_text)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(json) json_t *messages = json_parse_sent(bytes_of(messages_text));
	OWNED(dialogue)
	struct dialogue dialogue = dialogue_build(messages, 0, &(struct dialogue_reader){"own"}, &arena);
	struct endpoint endpoint = {.service = service, .model = "m"};

	return chat_provider.write(&(struct prompt){&endpoint, "session", "", NULL, dialogue, 1000, 100, "low",
	                                            manners_known(service, "m").flags});
}

static void hosted_services_get_their_own_options(UNUSED void **state)
{
	OWNED(json) json_t *openai = request_for("openai", "[]");
	OWNED(json) json_t *router = request_for("openrouter", "[]");

	assert_int_equal(wire_count(openai, "max_completion_tokens"), 100);
	assert_null(wire_at(openai, "max_tokens"));
	assert_string_equal(wire_text(openai, "prompt_cache_key"), "session");
	assert_string_equal(wire_text(openai, "reasoning_effort"), "low");
	assert_int_equal(wire_count(router, "max_tokens"), 100);
	assert_string_equal(wire_text(router, "reasoning.effort"), "low");
	assert_string_equal(wire_text(router, "cache_control.type"), "ephemeral");
}

static void every_call_gets_a_result_in_order(UNUSED void **state)
{
	/* clang-format off */
	OWNED(json) json_t *body = request_for(NULL, JSON([
		{"role": "assistant", "origin": "own", "calls": [{"id": "a", "name": "no such.tool", "arguments": "[1"},
		                                                 {"id": "b", "name": ""}, {"id": "c", "name": "ok"}]},
		{"role": "tool", "call": "c", "text": "third"}, {"role": "tool", "call": "stray", "text": "dropped"},
		{"role": "tool", "call": "a", "text": " "}, {"role": "assistant", "text": ""}]));
	/* clang-format on */

	assert_string_equal(wire_text(body, "messages.0.tool_calls.0.function.name"), "no_such_tool");
	assert_string_equal(wire_text(body, "messages.0.tool_calls.0.function.arguments"), "{}");
	assert_string_equal(wire_text(body, "messages.0.tool_calls.1.function.name"), "unnamed");
	assert_string_equal(wire_text(body, "messages.1.content"), "(no output)");
	assert_string_equal(wire_text(body, "messages.2.content"), "(the outcome is unknown)");
	assert_string_equal(wire_text(body, "messages.3.content"), "third");
	assert_string_equal(wire_text(body, "messages.4.content"), "(no reply)");
}

static void expect_url(const struct provider *provider, const char *base_url, const char *wanted)
{
	OWNED(arena) struct arena arena = {0};
	struct endpoint endpoint = {.base_url = base_url, .model = "models/a b/c"};

	assert_string_equal(address_of_reply(provider, &endpoint, &arena), wanted);
}

static void a_base_url_may_hold_part_of_the_path(UNUSED void **state)
{
	expect_url(&anthropic_provider, "http://h", "http://h/v1/messages");
	expect_url(&anthropic_provider, "http://h/v1", "http://h/v1/messages");
	expect_url(&anthropic_provider, "http://h/v", "http://h/v/v1/messages");
	expect_url(&chat_provider, "http://h/v1/chat/completions", "http://h/v1/chat/completions");
	expect_url(&chat_provider, "http://chat", "http://chat/chat/completions");
	expect_url(&gemini_provider, "http://h/v1beta",
	           "http://h/v1beta/models/a%20b%2Fc:streamGenerateContent?alt=sse");
}

static void json_that_javascript_writes_is_taken(UNUSED void **state)
{
	OWNED(json)
	json_t *json = json_parse_sent(
	        bytes_of("[\"\\ud83d \\ud83d\\ude00 \\\\ud83d \\uDE00 \xff\", 123456789012345678901234567890, 7]"));

	assert_string_equal(wire_text(json, "0"), "\uFFFD \U0001F600 \\ud83d \uFFFD \uFFFD");
	assert_string_equal(wire_text(json, "1"), "123456789012345678901234567890");
	assert_true(json_is_integer(wire_at(json, "2")));
	assert_null(json_parse_sent(bytes_of("[\"\\ud8")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(hosted_services_get_their_own_options),
	        cmocka_unit_test(every_call_gets_a_result_in_order),
	        cmocka_unit_test(a_base_url_may_hold_part_of_the_path),
	        cmocka_unit_test(json_that_javascript_writes_is_taken),
	};

	return cmocka_run_group_tests_name("provider", tests, NULL, NULL);
}
