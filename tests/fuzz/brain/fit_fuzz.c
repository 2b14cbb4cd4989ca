/* Any schema is fitted to the few forms that all providers take, and a renamed argument gets its own name back. */
#include "brain/schema/fit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MAX_LEVELS (FIT_MAX_DEPTH + 3) /* below the last that is spelled out, an open value has arrays and objects */

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void check(const json_t *schema, int level, bool is_form)
{
	const char *type = json_text_at(schema, "type");
	const json_t *forms = json_object_get(schema, "anyOf"),
	             *others = json_object_get(schema, "additionalProperties");
	const json_t *properties = json_object_get(schema, "properties"), *choices = json_object_get(schema, "enum");

	require(level <= MAX_LEVELS && (type ? !forms : json_array_size(forms) > 1 && !is_form));
	require(str_eq(type, "object") == json_is_object(properties));
	require(str_eq(type, "array") == json_is_object(json_object_get(schema, "items")));
	require(!choices || (str_eq(type, "string") && json_array_size(choices)));
	EACH_MEMBER (key, value, schema)
		require(strs_has(STRS("type", "anyOf", "description", "enum", "items", "properties", "required",
		                      "additionalProperties"),
		                 key));
	EACH_ITEM (choice, choices)
		require(json_string_length(choice));
	EACH_ITEM (name, json_object_get(schema, "required"))
		require(json_object_get(properties, json_string_value(name)));
	EACH_ITEM (form, forms) {
		require(!json_object_get(form, "description") || !json_object_get(schema, "description"));
		check(form, level, true);
	}
	EACH_MEMBER (name, property, properties)
		check(property, level + 1, false);
	if (str_eq(type, "array"))
		check(json_object_get(schema, "items"), level + 1, false);
	if (others && !json_is_true(others))
		check(others, level + 1, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(json) json_t *schema = json_parse((struct bytes){(const char *)data, size}, IGNORED);

	if (!json_is_object(schema))
		return 0;

	OWNED(json) json_t *before = json_deep_copy(schema), *fitted = schema_fit(schema);
	OWNED(json) json_t *arguments = json_copy(json_object_get(fitted, "properties"));
	size_t count = json_object_size(arguments);

	require(str_eq(json_text_at(fitted, "type"), "object") && json_dumpb(fitted, NULL, 0, JSON_COMPACT) < 4 * MIB);
	check(fitted, 0, false);
	EACH_MEMBER (name, property, arguments)
		require(*name && strlen(name) <= 64 && !strpbrk(name, "$[] @"));
	schema_restore_names(schema, arguments);
	require(json_object_size(arguments) == count && json_equal(schema, before));
	return 0;
}
