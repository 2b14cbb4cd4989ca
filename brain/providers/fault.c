/* Servers word their errors differently and misuse status codes, so both are consulted. */
#include "brain/providers/fault.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>

#include "brain/providers/wire.h"
#include "common/text.h"
#include "proto/messages.h"

#define MAX_QUOTED 400
#define MAX_WAIT_MS 1e9
#define MIN_WINDOW 256
#define MIN_SECRET 8 /* a shorter key is a placeholder, and may be a common word */

/* Sought in the whole error, in lower case. The first that matches decides. */
static const struct sign {
	const char *words;
	enum fault_kind kind;
	bool despite_429;
} signs[] = {
        /* These quote the model, which may have written anything. */
        {"error parsing tool call", FAULT_GARBLED},
        {"failed to parse tool call", FAULT_GARBLED},
        {"failed to parse input at pos", FAULT_GARBLED},
        {"xml syntax error", FAULT_GARBLED},
        {"tool_use_failed", FAULT_GARBLED},
        {"output_parse_failed", FAULT_GARBLED},
        {"invalid sequence as part of tooluse", FAULT_GARBLED},

        {"insufficient_quota", FAULT_QUOTA},
        {"credit_balance_exhausted", FAULT_QUOTA},
        {"spend_limit", FAULT_QUOTA},
        {"usage_limit_exceeded", FAULT_QUOTA},
        {"billing_error", FAULT_QUOTA},
        {"api usage limits", FAULT_QUOTA},
        {"credit balance", FAULT_QUOTA},
        {"credits are depleted", FAULT_QUOTA},
        {"insufficient balance", FAULT_QUOTA},
        {"perday", FAULT_QUOTA},

        {"invalid_api_key", FAULT_KEY},
        {"api_key_invalid", FAULT_KEY},
        {"authentication_error", FAULT_KEY},

        {"invalid_prompt", FAULT_POLICY},
        {"_policy\"", FAULT_POLICY},
        {"policy_violation", FAULT_POLICY},
        {"policyviolation", FAULT_POLICY},
        {"usage policy", FAULT_POLICY},
        {"content_filter", FAULT_POLICY},
        {"content filtering policy", FAULT_POLICY},
        {"requires moderation", FAULT_POLICY},
        {"content exists risk", FAULT_POLICY},
        {"data_inspection_failed", FAULT_POLICY},

        /* One request is over a minute's tokens. */
        {"reduce your message size", FAULT_OVERFLOW, .despite_429 = true},
        {"output tokens must be reduced", FAULT_OVERFLOW, .despite_429 = true},

        {"rate_limit", FAULT_PASSING},
        {"rate limit", FAULT_PASSING},
        {"ratelimit", FAULT_PASSING},
        {"throttling", FAULT_PASSING},
        {"please wait before trying", FAULT_PASSING},

        {"context_length_exceeded", FAULT_OVERFLOW},
        {"context_window_exceeded", FAULT_OVERFLOW},
        {"exceed_context_size", FAULT_OVERFLOW},
        {"context length", FAULT_OVERFLOW},
        {"context window", FAULT_OVERFLOW},
        {"context limit", FAULT_OVERFLOW},
        {"context size", FAULT_OVERFLOW},
        {"exceeds the available context", FAULT_OVERFLOW},
        {"exceeds the maximum number of tokens", FAULT_OVERFLOW},
        {"exceeds the maximum allowed input length", FAULT_OVERFLOW},
        {"exceed the configured limit", FAULT_OVERFLOW},
        {"prompt is too long", FAULT_OVERFLOW},
        {"prompt too long", FAULT_OVERFLOW},
        {"prompt exceeds max length", FAULT_OVERFLOW},
        {"prompt token count of", FAULT_OVERFLOW},
        {"input is too long", FAULT_OVERFLOW},
        {"maximum prompt length", FAULT_OVERFLOW},
        {"maximum input length", FAULT_OVERFLOW},
        {"maximum model length", FAULT_OVERFLOW},
        {"range of input length", FAULT_OVERFLOW},
        {"reduce the length of the", FAULT_OVERFLOW},
        {"exceeded model token limit", FAULT_OVERFLOW},
        {"token limit exceeded", FAULT_OVERFLOW},
        {"too many tokens", FAULT_OVERFLOW},
        {"too many input tokens", FAULT_OVERFLOW},
        {"tokens + `max_new_tokens`", FAULT_OVERFLOW},
        {"request payload size exceeds", FAULT_OVERFLOW},
        {"request_too_large", FAULT_OVERFLOW},

        {"/v1/responses", FAULT_NEEDS_RESPONSES},
};

/* In an overflow's message, the window's size follows one of these. */
static const char *const before_window[] = {
        "\"n_ctx\":",
        "maximum context length is ",
        "maximum context length of ",
        "maximum prompt length is ",
        "maximum model length of ",
        "available context size (",
        " tokens > ",
        "tokens allowed (",
        "context length of only ",
        "model's context length (",
        "too large for model with ",
        "model token limit: ",
        "exceeds the limit of ",
        "configured limit of ",
        "while limit is ",
        "input length should be [1, ",
        "`max_new_tokens` must be <= ",
        "(tpm): limit ",
};

bool fault_set(struct fault *fault, enum fault_kind kind, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};

	if (fault->kind != FAULT_NONE)
		return false;
	BUF_ADD_FORMATTED(&text, fmt);
	fault->kind = kind;
	snprintf(fault->text, sizeof(fault->text), "%.*s", (int)text_cut(buf_bytes(&text), sizeof(fault->text) - 1),
	         buf_text(&text));
	return false;
}

static void add_lowered(struct buf *out, struct bytes text)
{
	text_repair(out, text);
	for (size_t i = 0; i < out->n; i++)
		out->at[i] = (char)tolower((unsigned char)out->at[i]);
}

static int64_t wait_of(double ms)
{
	return ms > 0 ? (int64_t)(ms < MAX_WAIT_MS ? ms : MAX_WAIT_MS) : 0;
}

static const char *header_value(const char *header, const char *name)
{
	return str_starts(header, name) ? header + strlen(name) + strspn(header + strlen(name), " \t") : NULL;
}

void advice_read(struct advice *advice, struct bytes header, int64_t now_unix_ms)
{
	OWNED(buf) struct buf line = {0};
	const char *value;

	add_lowered(&line, header);
	if ((value = header_value(buf_text(&line), "retry-after-ms:"))) {
		advice->wait_ms = wait_of(strtod(value, NULL));
		advice->precise = true;
	} else if ((value = header_value(buf_text(&line), "retry-after:")) && !advice->precise) {
		advice->wait_ms = wait_of(isdigit((unsigned char)*value)
		                                  ? strtod(value, NULL) * 1000
		                                  : (double)curl_getdate(value, NULL) * 1000 - (double)now_unix_ms);
	} else if ((value = header_value(buf_text(&line), "x-should-retry:"))) {
		advice->verdict = str_starts(value, "false") ? ADVICE_GIVE_UP : ADVICE_RETRY;
	}
}

static enum fault_kind kind_of_status(int64_t status)
{
	static const enum fault_kind kinds[] = {
	        [401] = FAULT_KEY,       [402] = FAULT_QUOTA,   [403] = FAULT_KEY,     [404] = FAULT_NOT_FOUND,
	        [405] = FAULT_NOT_FOUND, [408] = FAULT_PASSING, [409] = FAULT_PASSING, [413] = FAULT_OVERFLOW,
	        [424] = FAULT_PASSING,   [429] = FAULT_PASSING, [498] = FAULT_PASSING,
	};

	if ((size_t)status < countof(kinds) && kinds[status])
		return kinds[status];
	return status >= 500 ? FAULT_PASSING : FAULT_FATAL;
}

/* A sign outranks the status, with two exceptions. A 429 is about rates or quota, whatever else it mentions.
 * A page that is not JSON comes from something in between, and its words mean nothing unless it is a 400. */
static void classify(struct fault *fault, int64_t status, const char *lowered, bool is_json)
{
	bool heeded = is_json || status == 400;

	for (size_t i = 0; i < countof(signs) && heeded; i++) {
		if (strstr(lowered, signs[i].words) &&
		    (status != 429 || signs[i].kind == FAULT_QUOTA || signs[i].despite_429)) {
			fault->kind = signs[i].kind;
			return;
		}
	}
	fault->kind = kind_of_status(status);
	if (heeded && status != 429 && status != 401)
		snprintf(fault->complaint, sizeof(fault->complaint), "%s", lowered);
}

static int64_t window_in(const char *lowered)
{
	for (size_t i = 0; i < countof(before_window); i++) {
		char *at = strstr(lowered, before_window[i]);
		int64_t window = at ? strtoll(at + strlen(before_window[i]), &at, 10) : 0;

		while (window > 0 && window < INT32_MAX && *at == ',' && strspn(at + 1, "0123456789") == 3)
			window = window * 1000 + strtoll(at + 1, &at, 10);
		if (window >= MIN_WINDOW)
			return window;
	}
	return 0;
}

static struct bytes message_in(const json_t *json, struct bytes whole)
{
	static const char *const places[] = {"error.message", "error", "message", "Message", "detail"};

	for (size_t i = 0; i < countof(places); i++)
		if (wire_bytes(json, places[i]).n > 0)
			return wire_bytes(json, places[i]);
	return whole;
}

static void describe(struct fault *fault, int64_t status, const char *label, const json_t *json, struct bytes whole)
{
	OWNED(buf) struct buf lowered = {0};
	OWNED(buf) struct buf quoted = {0};
	struct bytes message = message_in(json, whole);

	add_lowered(&lowered, whole);
	while (message.n > 0 && isspace((unsigned char)message.at[message.n - 1]))
		message.n--;
	text_visible_line(&quoted, (struct bytes){message.at, text_cut(message, MAX_QUOTED)});
	fault_set(fault, FAULT_FATAL, "%s%s%s", label, quoted.n > 0 ? ": " : "", buf_text(&quoted));
	classify(fault, status, buf_text(&lowered), json);
	if (fault->kind == FAULT_OVERFLOW)
		fault->window = window_in(buf_text(&lowered));
	EACH_ITEM (detail, wire_at(json, "error.details"))
		if (wire_at(detail, "retryDelay"))
			fault->wait_ms = wait_of(strtod(wire_text(detail, "retryDelay"), NULL) * 1000);
}

/* A validator's error quotes the request, whose words would pass for signs. */
static void drop_quotations(json_t *json)
{
	json_object_del(json, "input");
	json_object_del(json, "flagged_input");
	EACH_ITEM (item, json)
		drop_quotations(item);
	EACH_MEMBER (name, member, json)
		drop_quotations(member);
}

/* OpenRouter says only "Provider returned error". What that provider said is beside it, as text. */
static void lift_cause(json_t *error)
{
	json_t *raw = wire_at(error, "metadata.raw");
	OWNED(json) json_t *inner = json_parse_sent(wire_bytes(raw, "")) ?: json_incref(raw);
	const char *provider = wire_text(error, "metadata.provider_name");
	struct bytes cause = message_in(wire_at(inner, "0") ?: inner, wire_bytes(raw, ""));

	if (cause.n == 0)
		return;

	OWNED(mem) char *message = xformat("%s%s%s", provider, *provider ? ": " : "", cause.at);

	json_object_set_new(error, "message", json_of_text(message));
	json_object_set(wire_at(error, "metadata"), "raw", inner);
}

/* Written out afresh, so that the signs need not allow for a server's spacing and escapes. */
static void describe_json(struct fault *fault, int64_t status, const char *label, const json_t *json)
{
	OWNED(json) json_t *own = json_deep_copy(wire_at(json, "0") ?: json);
	OWNED(buf) struct buf whole = {0};

	lift_cause(wire_at(own, "error"));
	drop_quotations(own);
	json_append(&whole, own);
	describe(fault, status, label, own, buf_bytes(&whole));
}

void fault_from_response(struct fault *fault, int64_t status, struct advice advice, struct bytes body)
{
	OWNED(json) json_t *json = json_parse_sent(body);
	OWNED(mem) char *label = xformat("HTTP %d", (int)status);

	if (json)
		describe_json(fault, status, label, json);
	else
		describe(fault, status, label, NULL, body);
	if (advice.wait_ms > 0)
		fault->wait_ms = advice.wait_ms;
	if (advice.verdict != ADVICE_NONE && (fault->kind == FAULT_PASSING || fault->kind == FAULT_FATAL))
		fault->kind = advice.verdict == ADVICE_RETRY ? FAULT_PASSING : FAULT_FATAL;
}

static bool blames_request(const json_t *error)
{
	return str_starts(wire_text(error, "type"), "invalid_request") || wire_is(error, "type", "BadRequestError") ||
	       str_starts(wire_text(error, "code"), "invalid_") || wire_is(error, "code", "data_residency_mismatch");
}

void fault_from_event(struct fault *fault, const json_t *event)
{
	json_t *error = wire_at(event, "error");
	int64_t status = wire_count(error, "code") ?: strtoll(wire_text(error, "code"), NULL, 10);

	if (fault->kind != FAULT_NONE)
		return;
	if (json_object_size(error) == 0 && json_string_length(error) == 0 && !wire_is(event, "type", "error") &&
	    !wire_is(event, "object", "error"))
		return;
	if (status < 400 || status > 599)
		status = blames_request(error) || blames_request(event) ? 400 : 500;
	describe_json(fault, status, "an error in the stream", event);
}

static const struct remedy {
	const char *name;
	enum err_code code;
	const char *text;
} remedies[FAULT_KINDS] = {
        [FAULT_PASSING] = {"busy", ERR_UNAVAILABLE, "Try again later with --continue, or set fallback_model"},
        [FAULT_UNREACHABLE] = {"unreachable", ERR_UNAVAILABLE,
                               "Check that the server is running, and base_url and any HTTPS_PROXY"},
        [FAULT_STALLED] = {"stalled", ERR_UNAVAILABLE},
        [FAULT_OVERFLOW] = {NULL, ERR_LIMIT,
                            "Set context_tokens to the model's window, or give the server a larger one"},
        [FAULT_KEY] = {"key", ERR_DENIED},
        [FAULT_QUOTA] = {"quota", ERR_LIMIT,
                         "The account's quota is used up: add credit or raise its limit, or use another model"},
        [FAULT_NOT_FOUND] = {"not_found", ERR_NOT_FOUND,
                             "Check the settings model, provider and base_url, which often ends in /v1"},
        [FAULT_TLS] = {"tls", ERR_DENIED,
                       "If the server has a private authority, name its certificate in SSL_CERT_FILE"},
        [FAULT_POLICY] = {"policy", ERR_DENIED,
                          "The provider's policy blocks this conversation: take the last message back with "
                          "`waldo sessions rewind`, or use another model"},
        [FAULT_NEEDS_RESPONSES] = {NULL, ERR_INVALID, "Set provider to openai-responses for this model"},
};

const char *fault_name(const struct fault *fault)
{
	return remedies[fault->kind].name ?: "other";
}

/* Also hides a key that the end of the text cuts short. */
static void add_without_key(struct buf *out, const char *text, const char *key)
{
	bool secret = key && strlen(key) >= MIN_SECRET;

	while (*text) {
		size_t n = 0;

		while (secret && key[n] && text[n] == key[n])
			n++;
		if (n >= MIN_SECRET)
			buf_puts(out, "[key]");
		else
			buf_add(out, text, n = 1);
		text += n;
	}
}

static void add_remedy(struct buf *out, const struct fault *fault, const struct endpoint *endpoint)
{
	if (fault->kind == FAULT_KEY && endpoint->key_command)
		buf_printf(out, ". Check that %s are current, and allow this model",
		           endpoint->key_variable ? "your credentials for the cloud"
		                                  : "the credentials from key_command");
	else if (fault->kind == FAULT_KEY && endpoint->key_variable)
		buf_printf(out, ". Set %s to a valid key", endpoint->key_variable);
	else if (fault->kind == FAULT_KEY)
		buf_puts(out, ". No key was sent: set key_variable to the name of the variable that holds one");
	if (fault->kind == FAULT_PASSING && fault->wait_ms >= 1000)
		buf_printf(out, ". The server asks for a wait of %lld s", (long long)(fault->wait_ms / 1000));
	if (remedies[fault->kind].text)
		buf_printf(out, ". %s", remedies[fault->kind].text);
}

void fault_explain(const struct fault *fault, const struct endpoint *endpoint, bool remedy, struct err *err)
{
	OWNED(buf) struct buf text = {0};

	add_without_key(&text, fault->text, endpoint->key);
	if (text.n > 0 && text.at[text.n - 1] == '.')
		buf_truncate(&text, text.n - 1);
	if (remedy)
		add_remedy(&text, fault, endpoint);
	err_set(err, remedies[fault->kind].code, "%s: %s", endpoint->base_url, buf_text(&text));
}

void fault_quote(const struct fault *fault, const struct endpoint *endpoint, struct err *err)
{
	OWNED(buf) struct buf text = {0};

	add_without_key(&text, fault->text, endpoint->key);
	err_set(err, ERR_INVALID, "%s", buf_text(&text));
}
