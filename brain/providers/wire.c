/* Lenient reading of servers' JSON. */
#include "brain/providers/wire.h"

#include <ctype.h>

#include "common/text.h"

#define MAX_COUNT 1e12
#define ESCAPE_LENGTH 6

enum half { WHOLE, HIGH_SURROGATE, LOW_SURROGATE };

static enum half half_at(const char *at)
{
	if (at[0] != '\\' || at[1] != 'u' || tolower((unsigned char)at[2]) != 'd' ||
	    strspn(at + 3, "0123456789abcdefABCDEF") < 3 || at[3] < '8')
		return WHOLE;
	return strchr("89abAB", at[3]) ? HIGH_SURROGATE : LOW_SURROGATE;
}

static void replace_lone_surrogates(char *at)
{
	while ((at = strchr(at, '\\')) && at[1]) {
		enum half half = half_at(at);

		if (half == HIGH_SURROGATE && half_at(at + ESCAPE_LENGTH) == LOW_SURROGATE)
			at += ESCAPE_LENGTH;
		else if (half != WHOLE)
			memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
		at += 2;
	}
}

json_t *wire_parse(struct bytes text)
{
	OWNED(buf) struct buf mended = {0};
	json_t *json = json_loadb(text.at, text.n, JSON_ALLOW_NUL, NULL);

	if (json || text.n == 0)
		return json;
	text_repair(&mended, text);
	replace_lone_surrogates(mended.at);
	json = json_loadb(mended.at, mended.n, JSON_ALLOW_NUL, NULL);
	return json ? json : json_loadb(mended.at, mended.n, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

json_t *wire_at(const json_t *json, const char *path)
{
	while (json && *path) {
		size_t n = strcspn(path, ".");

		json = isdigit((unsigned char)*path) ? json_array_get(json, strtoul(path, NULL, 10))
		                                     : json_object_getn(json, path, n);
		path += n + (path[n] == '.');
	}
	return json_is_null(json) ? NULL : (json_t *)json;
}

struct bytes wire_bytes(const json_t *json, const char *path)
{
	json = wire_at(json, path);
	return json_is_string(json) ? (struct bytes){json_string_value(json), json_string_length(json)} : bytes_of("");
}

const char *wire_text(const json_t *json, const char *path)
{
	return wire_bytes(json, path).at;
}

int64_t wire_count(const json_t *json, const char *path)
{
	double value = json_number_value(wire_at(json, path));

	return value > 0 && value < MAX_COUNT ? (int64_t)value : 0;
}

bool wire_is(const json_t *json, const char *path, const char *text)
{
	return str_eq(wire_text(json, path), text);
}

json_t *wire_image_url(const json_t *image)
{
	return xchecked(json_sprintf("data:%s;base64,%s", wire_text(image, "type"), wire_text(image, "data")));
}

void wire_merge(json_t *messages, const char *role, const char *member, json_t *items)
{
	OWNED(json) json_t *taken = items;
	json_t *last = json_array_get(messages, json_array_size(messages) - 1);

	if (wire_is(last, "role", role))
		json_array_extend(json_object_get(last, member), taken);
	else if (json_array_size(taken) > 0)
		json_array_append_new(messages, WIRE("{ss sO}", "role", role, member, taken));
}

json_t *wire_tools(const json_t *tools, const char *schema_member)
{
	json_t *written = tools ? json_array() : NULL;

	EACH_ITEM (tool, tools)
		json_array_append_new(written,
		                      WIRE("{sO* sO* sO*}", "name", wire_at(tool, "name"), "description",
		                           wire_at(tool, "description"), schema_member, wire_at(tool, "parameters")));
	return written;
}

const char *wire_escaped(const char *text, const char *kept, struct arena *arena)
{
	OWNED(buf) struct buf escaped = {0};

	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buf_printf(&escaped, isalnum(*at) || strchr("-._~", *at) || strchr(kept, *at) ? "%c" : "%%%02X", *at);
	return arena_text(arena, buf_text(&escaped));
}
