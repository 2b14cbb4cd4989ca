/* Checks a plug-in's schema itself, before a provider sees it. */
#include "brain/schema/schema.h"

static bool names_types(const json_t *type)
{
	for (size_t i = 0; i < json_array_size(type); i++)
		if (!json_is_string(json_array_get(type, i)) || !names_types(json_array_get(type, i)))
			return false;
	return json_is_array(type) || (json_is_string(type) && strs_has(STRS("object", "array", "string", "integer",
	                                                                     "number", "boolean", "null"),
	                                                                json_string_value(type)));
}

static bool well_formed(const json_t *schema, int depth, struct err *err);

/* `group` is an array or an object of schemas. */
static bool all_well_formed(json_t *group, int depth, struct err *err)
{
	EACH_ITEM (schema, group)
		if (!well_formed(schema, depth, err))
			return false;
	EACH_MEMBER (name, schema, group)
		if (!well_formed(schema, depth, err))
			return false;
	return true;
}

static bool well_formed(const json_t *schema, int depth, struct err *err)
{
	static const struct keyword {
		const char *name, *type;
		bool holds_schemas;
	} keywords[] = {
	        {"properties", "object", true},
	        {"$defs", "object", true},
	        {"definitions", "object", true},
	        {"anyOf", "array", true},
	        {"oneOf", "array", true},
	        {"allOf", "array", true},
	        {"prefixItems", "array", true},
	        {"required", "array"},
	        {"enum", "array"},
	        {"$ref", "string"},
	};
	const json_t *type = json_object_get(schema, "type");
	json_t *items = json_object_get(schema, "items");

	if (!schema || json_is_boolean(schema))
		return true;
	if (depth > SCHEMA_MAX_DEPTH / 2)
		return err_set(err, ERR_LIMIT, "its schema is nested more than %d deep", SCHEMA_MAX_DEPTH / 2);
	if (!json_is_object(schema))
		return err_set(err, ERR_INVALID, "a part of its schema is of type %s, not object",
		               schema_type_of(schema));
	if (type && !names_types(type))
		return err_set(err, ERR_INVALID, "a `type` in its schema is not a JSON type");
	for (const struct keyword *keyword = keywords; keyword < keywords + countof(keywords); keyword++) {
		json_t *value = json_object_get(schema, keyword->name);

		if (value && !schema_is_type(value, keyword->type))
			return err_set(err, ERR_INVALID, "`%s` in its schema is not of type %s", keyword->name,
			               keyword->type);
		if (keyword->holds_schemas && !all_well_formed(value, depth + 1, err))
			return false;
	}
	return (json_is_array(items) ? all_well_formed(items, depth + 1, err) : well_formed(items, depth + 1, err)) &&
	       well_formed(json_object_get(schema, "additionalProperties"), depth + 1, err);
}

bool schema_usable(const json_t *schema, struct err *err)
{
	if (!str_eq(json_text_at(schema, "type"), "object"))
		return err_set(err, ERR_INVALID, "its schema does not have the type \"object\"");
	return well_formed(schema, 0, err);
}
