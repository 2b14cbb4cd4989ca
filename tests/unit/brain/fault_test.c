/* Each provider's errors are sorted rightly, and retries wait as they should. */
#include <setjmp.h>

#include "brain/providers/retry.h"
#include "proto/messages.h"

#include <cmocka.h>

#define JSON(...) #__VA_ARGS__

/* clang-format off */
static const struct sample {
	int status;
	enum fault_kind kind;
	int64_t window, wait_ms;
	const char *body;
} samples[] = {
	{400, FAULT_OVERFLOW, 8192, 0, JSON({"error": {"message": "This model's maximum context length is 8192 tokens."}})},
	{400, FAULT_OVERFLOW, 0, 0, JSON({"error": {"message": "no", "code": "context_length_exceeded"}})},
	{400, FAULT_OVERFLOW, 200000, 0, JSON({"error": {"message": "prompt is too long: 200251 tokens > 200000 maximum"}})},
	{413, FAULT_OVERFLOW, 0, 0, "<html>Request Entity Too Large</html>"},
	{400, FAULT_OVERFLOW, 1048576, 0, JSON([{"error": {"message": "exceeds the maximum number of tokens allowed (1048576)."}}])},
	{500, FAULT_OVERFLOW, 4096, 0, JSON({"error": {"type": "exceed_context_size_error", "n_ctx" : 4096}})},
	{400, FAULT_OVERFLOW, 0, 0, JSON({"error": "the input length exceeds the context length"})},
#define OVERFLOW(window, words) {400, FAULT_OVERFLOW, window, 0, "{\"error\": {\"message\": \"" words "\"}}"}
	OVERFLOW(0, "Please reduce the length of the messages or completion."),
	OVERFLOW(8192, "Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192"),
	OVERFLOW(0, "Input is too long for requested model."),
	OVERFLOW(262144, "Invalid request: Your request exceeded model token limit: 262144 (requested: 291351)"),
	OVERFLOW(131072, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."),
	OVERFLOW(128000, "prompt token count of 130389 exceeds the limit of 128000"),
	OVERFLOW(32768, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"),
	OVERFLOW(262144, "The input (516368 tokens) is longer than the model's context length (262144 tokens)."),
	OVERFLOW(131072, "Requested token count exceeds the model's maximum context length of 131,072 tokens"),
	OVERFLOW(272000, "Input tokens exceed the configured limit of 272000 tokens."),
	OVERFLOW(129024, "Range of input length should be [1, 129024]"),
	OVERFLOW(4096, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000"),
	OVERFLOW(0, "invalid params, context window exceeds limit"),
	OVERFLOW(0, "Prompt exceeds max length"),
	OVERFLOW(0, "too many tokens: total number of tokens in the prompt cannot exceed 4081"),
	{500, FAULT_OVERFLOW, 0, 0, JSON({"error": {"message": "Context size has been exceeded."}})},
	{413, FAULT_OVERFLOW, 6000, 0, JSON({"error": {"message": "on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce your message size", "code": "rate_limit_exceeded"}})},
	{400, FAULT_OVERFLOW, 200000, 0, JSON({"error": {"message": "Provider returned error", "metadata": {"raw": "{\"error\": {\"message\": \"prompt is too long: 200251 tokens \\u003e 200000 maximum\"}}"}}})},
	{429, FAULT_PASSING, 0, 0, JSON({"message": "Too many tokens, please wait before trying again."})},
	{429, FAULT_OVERFLOW, 30000, 0, JSON({"error": {"message": "Request too large on tokens per min (TPM): Limit 30000, Requested 45000. The input or output tokens must be reduced", "code": "rate_limit_exceeded"}})},
	{429, FAULT_PASSING, 0, 0, JSON({"error": {"message": "Rate limit reached on tokens per min (TPM): Limit 30000, Used 28000, Requested 4000."}})},
	{500, FAULT_PASSING, 0, 0, JSON({"error": {"message": "litellm.RateLimitError: BedrockException - Too many tokens"}})},
	{400, FAULT_PASSING, 0, 0, JSON({"message": "Too many tokens, please wait before trying again."})},
	{424, FAULT_PASSING, 0, 0, JSON({"message": "The system encountered an unexpected error during processing."})},
	{498, FAULT_PASSING, 0, 0, JSON({"error": {"code": "capacity_exceeded"}})},
	{422, FAULT_FATAL, 0, 0, JSON({"detail": [{"msg": "Extra inputs are not permitted", "input": "what is a context window?"}]})},
	{500, FAULT_GARBLED, 0, 0, JSON({"error": "error parsing tool call: raw='the context length', err=invalid character"})},
	{400, FAULT_GARBLED, 0, 0, JSON({"error": {"code": "tool_use_failed", "failed_generation": "<function="}})},
	{400, FAULT_POLICY, 0, 0, JSON({"error": {"code": "content_filter", "innererror": {"code": "ResponsibleAIPolicyViolation"}}})},
	{403, FAULT_POLICY, 0, 0, JSON({"error": {"message": "m requires moderation on the provider. Your input was flagged"}})},
	{429, FAULT_PASSING, 0, 0, JSON({"error": {"message": "Limit on input-images per min", "code": null}})},
	{429, FAULT_PASSING, 0, 1500, JSON({"error": {"message": "exceeded your current quota", "details": [{}, {"retryDelay": "1.5s"}]}})},
	{529, FAULT_PASSING, 0, 0, JSON({"type": "error", "error": {"type": "overloaded_error"}})},
	{502, FAULT_PASSING, 0, 0, "<html>Bad gateway <image src=x></html>"},
	{408, FAULT_PASSING, 0, 0, ""},
	{429, FAULT_QUOTA, 0, 0, JSON({"error": {"type": "insufficient_quota"}})},
	{429, FAULT_QUOTA, 0, 0, JSON({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}})},
	{429, FAULT_QUOTA, 0, 0, JSON({"error": {"details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]}})},
	{400, FAULT_QUOTA, 0, 0, JSON({"error": {"message": "Your credit balance is too low"}})},
	{402, FAULT_QUOTA, 0, 0, "{}"},
	{401, FAULT_KEY, 0, 0, "Unauthorized"},
	{400, FAULT_KEY, 0, 0, JSON({"error": {"details": [{"reason": "API_KEY_INVALID"}]}})},
	{404, FAULT_NOT_FOUND, 0, 0, JSON({"error": "model 'x' not found"})},
	{400, FAULT_NEEDS_RESPONSES, 0, 0, JSON({"error": {"message": "Please use /v1/responses", "param": "reasoning_effort"}})},
	{400, FAULT_FATAL, 0, 0, JSON({"error": {"message": "unknown field"}})},
	{307, FAULT_FATAL, 0, 0, ""},
};
/* clang-format on */

static void errors_are_sorted_by_what_can_be_done(UNUSED void **state)
{
	for (const struct sample *sample = samples; sample < samples + countof(samples); sample++) {
		struct fault fault = {0};

		fault_from_response(&fault, sample->status, (struct advice){0}, bytes_of(sample->body));
		if (fault.kind != sample->kind || fault.window != sample->window || fault.wait_ms != sample->wait_ms)
			fail_msg("%d %s gave kind %d", sample->status, sample->body, fault.kind);
	}
}

static void a_status_in_a_stream_may_be_text(UNUSED void **state)
{
	OWNED(json) json_t *event = json_pack("{s{ss ss}}", "error", "code", "429", "message", "too many tokens");
	struct fault fault = {0};

	fault_from_event(&fault, event);
	assert_int_equal(fault.kind, FAULT_PASSING);
}

static struct fault advised(int status, const char *body, struct strs headers)
{
	struct advice advice = {0};
	struct fault fault = {0};

	FOR_EACH (header, headers)
		advice_read(&advice, bytes_of(*header), 1000);
	fault_from_response(&fault, status, advice, bytes_of(body));
	return fault;
}

static void headers_say_how_long_to_wait(UNUSED void **state)
{
	assert_int_equal(advised(429, "", STRS("Retry-After: 2\r\n")).wait_ms, 2000);
	assert_int_equal(advised(429, "", STRS("retry-after-ms:250\r\n", "Retry-After: 2\r\n")).wait_ms, 250);
	assert_int_equal(advised(429, "", STRS("Retry-After: Thu, 01 Jan 1970 00:00:08 GMT\r\n")).wait_ms, 7000);
	assert_int_equal(advised(429, "", STRS("Retry-After: soon\r\n")).wait_ms, 0);
}

static void a_header_overrides_the_status_but_not_a_quota(UNUSED void **state)
{
	assert_int_equal(advised(500, "", STRS("x-should-retry: false\r\n")).kind, FAULT_FATAL);
	assert_int_equal(advised(400, "", STRS("X-Should-Retry: true\r\n")).kind, FAULT_PASSING);
	assert_int_equal(advised(402, "", STRS("x-should-retry: true\r\n")).kind, FAULT_QUOTA);
}

static void an_explanation_has_no_key_and_no_controls(UNUSED void **state)
{
	struct fault fault = advised(401, "bad key secret-0123456789 \033[2J or secret-0123", STRS("a: b"));
	struct endpoint endpoint = {.base_url = "url", .key = "secret-0123456789", .key_variable = "KEY"};
	struct err err;

	fault_explain(&fault, &endpoint, true, &err);
	assert_string_equal(err.text, "url: HTTP 401: bad key [key] \\x1b[2J or [key]. Set KEY to a valid key");
}

static void waits_double_with_jitter_up_to_a_cap(UNUSED void **state)
{
	const struct fault passing = {FAULT_PASSING};

	assert_int_equal(retry_wait(&passing, &(struct retry_state){0, 99, 500}, 0), 500);
	assert_int_equal(retry_wait(&passing, &(struct retry_state){3, 99, 500}, 0), 4000);
	assert_int_equal(retry_wait(&passing, &(struct retry_state){3, 99, 500}, 2000), 2000);
	assert_int_equal(retry_wait(&passing, &(struct retry_state){98, 99, 500}, 0), RETRY_MAX_BACKOFF_MS);
	assert_int_equal(retry_wait(&passing, &(struct retry_state){99, 99, 500}, 0), -1);
}

static void some_faults_are_not_waited_for(UNUSED void **state)
{
	struct retry_state third = {2, 5, 500};

	assert_in_range(retry_wait(&(struct fault){FAULT_PASSING, 5000}, &third, UINT32_MAX), 5000, 5500);
	assert_int_equal(retry_wait(&(struct fault){FAULT_PASSING, RETRY_MAX_WAIT_MS + 1}, &third, 0), -1);
	assert_int_equal(retry_wait(&(struct fault){FAULT_QUOTA}, &third, 0), -1);
	assert_int_equal(retry_wait(&(struct fault){FAULT_UNREACHABLE}, &third, 0), -1);
	third.answered = true;
	assert_int_equal(retry_wait(&(struct fault){FAULT_UNREACHABLE}, &third, 0), 2000);
}

static void a_breaker_opens_rests_and_opens_again_at_one_failure(UNUSED void **state)
{
	struct breaker breaker = {0};

	for (int i = 0; i < BREAKER_FAILURES; i++) {
		assert_false(breaker_is_open(&breaker, 1));
		breaker_fail(&breaker, 1);
	}
	assert_true(breaker_is_open(&breaker, BREAKER_REST_MS));
	assert_false(breaker_is_open(&breaker, BREAKER_REST_MS + 1));
	breaker_fail(&breaker, BREAKER_REST_MS + 1);
	assert_true(breaker_is_open(&breaker, BREAKER_REST_MS + 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(errors_are_sorted_by_what_can_be_done),
	        cmocka_unit_test(a_status_in_a_stream_may_be_text),
	        cmocka_unit_test(headers_say_how_long_to_wait),
	        cmocka_unit_test(a_header_overrides_the_status_but_not_a_quota),
	        cmocka_unit_test(an_explanation_has_no_key_and_no_controls),
	        cmocka_unit_test(waits_double_with_jitter_up_to_a_cap),
	        cmocka_unit_test(some_faults_are_not_waited_for),
	        cmocka_unit_test(a_breaker_opens_rests_and_opens_again_at_one_failure),
	};

	return cmocka_run_group_tests_name("fault", tests, NULL, NULL);
}
