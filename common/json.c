#include "common/json.h"

#include "common/text.h"

void json_release(json_t **json)
{
	json_decref(*json);
	*json = NULL;
}

json_t *json_of_bytes(struct bytes bytes)
{
	OWNED(buf) struct buf text = {0};

	text_repair(&text, bytes);
	return xchecked(json_stringn_nocheck(text.at, text.n));
}

json_t *json_of_text(const char *text)
{
	return json_of_bytes(bytes_of(text));
}

json_t *json_parse(struct bytes text, struct err *err)
{
	struct bytes body = bytes_less_bom(text);
	json_error_t problem;
	json_t *json = json_loadb(body.n ? body.at : "", body.n, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);

	if (!json)
		err_set(err, ERR_INVALID, "invalid JSON at line %d: %s", problem.line, problem.text);
	return json;
}

static int append(const char *text, size_t n, void *out)
{
	buf_add(out, text, n);
	return 0;
}

void json_append(struct buf *out, const json_t *json)
{
	json_dump_callback(json, append, out, JSON_COMPACT | JSON_ENCODE_ANY);
}

const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}
