/* Lenient reading of servers' JSON. */
#include "brain/providers/wire.h"

#include <ctype.h>

#define MAX_COUNT 1e12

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
