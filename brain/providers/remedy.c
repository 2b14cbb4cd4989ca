/* Words a fault for the user. */
#include "brain/providers/fault.h"
#include "proto/messages.h"

#define MIN_SECRET 8 /* a shorter key is a placeholder, and may be a common word */

static const struct remedy {
	enum err_code code;
	const char *text;
} remedies[FAULT_KINDS] = {
        [FAULT_PASSING] = {ERR_UNAVAILABLE, "Try again later with --continue, or set fallback_model"},
        [FAULT_UNREACHABLE] = {ERR_UNAVAILABLE, "Check that the server is running, and base_url and any HTTPS_PROXY"},
        [FAULT_OVERFLOW] = {ERR_LIMIT, "Set context_tokens to the model's window, or give the server a larger one"},
        [FAULT_KEY] = {ERR_DENIED},
        [FAULT_QUOTA] = {ERR_LIMIT,
                         "The account's quota is used up: add credit or raise its limit, or use another model"},
        [FAULT_NOT_FOUND] = {ERR_NOT_FOUND, "Check the settings model, provider and base_url, which often ends in /v1"},
        [FAULT_TLS] = {ERR_DENIED, "If the server has a private authority, name its certificate in SSL_CERT_FILE"},
        [FAULT_NEEDS_RESPONSES] = {ERR_INVALID, "Set provider to openai-responses for this model"},
};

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
	if (fault->kind == FAULT_KEY && endpoint->key_variable)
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
