#include "confined/scribe/reading.h"

#include "common/os/encoding.h"
#include "rules/gitconfig.h"
#include "rules/secrets.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

static bool read_git(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err)
{
	struct git_config config;

	reading->malformed = !git_file_parse(request->text, request->name, arena, &config);
	reading->settings = (struct git_setting_list){config.at, config.n};
	return !config.too_large || err_set(err, ERR_LIMIT, "there are too many settings");
}

/* Whether a settings file, be it INI, TOML, YAML or XML, holds a token, or gives a value to a name that looks
 * secret. One in UTF-16 cannot be judged, and counts. */
static bool holds_secret(const struct secret_signs *signs, struct bytes file)
{
	const char *text = file.at;

	if (strlen(text) != file.n || url_credential(text).at)
		return true;
	while (*(text += strcspn(text, NAME_CHARACTERS))) {
		struct bytes name = {text, strspn(text, NAME_CHARACTERS)};

		text += name.n;

		size_t gap = strspn(text, " \t\"'=:>");

		if (begins_as_token(signs, name) ||
		    (gap && text[gap] && text[gap] != '$' && name_looks_secret(signs, name)))
			return true;
	}
	return false;
}

static bool read_tool_settings(const struct read_text *request, struct arena *arena, UNUSED struct text_read *reading,
                               struct err *err)
{
	struct secret_signs signs = secret_signs(arena);

	return !holds_secret(&signs, request->text) || err_set(err, ERR_DENIED, "there may be a secret in them");
}

static bool read_certificates(const struct read_text *request, struct arena *arena, struct text_read *reading,
                              UNUSED struct err *err)
{
	OWNED(buf) struct buf kept = {0};

	for (const char *text = request->text.at, *begin, *end;
	     (begin = strstr(text, "-----BEGIN ")) && (end = strstr(begin, "-----END ")); text = end) {
		const char *label = begin + strlen("-----BEGIN ");

		if (str_starts(label, "CERTIFICATE-") || str_starts(label, "TRUSTED CERTIFICATE-"))
			buf_printf(&kept, "%.*s-----END %sCERTIFICATE-----\n", (int)(end - begin), begin,
			           *label == 'T' ? "TRUSTED " : "");
	}
	reading->text = (struct bytes){arena_copy(arena, buf_text(&kept), kept.n), kept.n};
	return true;
}

static bool read_mock_script(const struct read_text *request, UNUSED struct arena *arena, struct text_read *reading,
                             struct err *err)
{
	static const char blank[] = " \t\r\n";
	const char *at = bytes_less_bom(request->text).at;

	at += strspn(at, blank);
	reading->text = request->text;
	return (*at == '[' && strchr("{]", at[1 + strspn(at + 1, blank)])) ||
	       err_set(err, ERR_INVALID, "expected an array such as [{\"text\": \"hello\"}]");
}

bool read_text(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err)
{
	static read_fn *const readers[] = {
	        [TEXT_SECRETS] = read_secrets,
	        [TEXT_GIT] = read_git,
	        [TEXT_TOOL_SETTINGS] = read_tool_settings,
	        [TEXT_SERVERS] = read_servers,
	        [TEXT_VARIABLES] = read_variables,
	        [TEXT_PLUGIN_INPUT] = read_plugin_input,
	        [TEXT_CERTIFICATES] = read_certificates,
	        [TEXT_MOCK_SCRIPT] = read_mock_script,
	};
	struct read_text whole = *request;

	whole.text.at = whole.text.at ?: "";
	*reading = (struct text_read){0};
	return readers[request->kind](&whole, arena, reading, err);
}
