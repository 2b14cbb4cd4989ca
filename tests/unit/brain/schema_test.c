/* Arguments are judged as JSON Schema says, and the complaint names the fault. */
#include <setjmp.h>

#include "brain/schema/schema.h"

#include <cmocka.h>

#define JSON(...) #__VA_ARGS__

/* clang-format off */
static const struct sample {
	const char *schema, *good, *bad, *complaint;
} samples[] = {
	{JSON({"type": "integer"}), "2.0", "2.5", "must be of type integer, not number"},
	{JSON({"type": ["string", "null"]}), "null", "1", "must be of type string or null"},
	{JSON({"enum": [1, "a"]}), "1.0", "2", "must be one of [1,\"a\"]"},
	{JSON({"const": {"a": 1}}), JSON({"a": 1}), "{}", "must be {\"a\":1}"},
	{JSON({"minimum": 1}), "1", "0.5", "must be at least 1"},
	{JSON({"exclusiveMaximum": 1}), "0", "1", "must be less than 1"},
	{JSON({"maxLength": 2}), "\"é漢\"", "\"abc\"", "must have at most 2 character(s)"},
	{JSON({"prefixItems": [true], "items": false}), "[1]", "[1, 2]", "`[1]` must be left out"},
	{JSON({"items": [{"type": "string"}]}), "[\"a\", 1]", "[1]", "`[0]` must be of type string"},
	{JSON({"required": ["a", "b"]}), JSON({"a": 1, "b": 1}), "{}", "`a` is required; `b` is required"},
	{JSON({"properties": {"a": {"type": "string"}}}), JSON({"a": null, "z": 1}), JSON({"a": 1}), "`a` must be of type"},
	{JSON({"properties": {"a": {"type": "string"}}, "required": ["a"]}), JSON({"a": ""}), JSON({"a": null}), "not null"},
	{JSON({"properties": {"path": {}}, "additionalProperties": false}), "{}", JSON({"pth": 1}), "did you mean `path`?"},
	{JSON({"additionalProperties": {"items": {"minimum": 0}}}), JSON({"a": [0]}), JSON({"a": [0, -1]}), "`a[1]` must be at"},
	{JSON({"anyOf": [{"type": "string"}, {"minimum": 5}]}), "5", "4", "must fit one of 2 forms"},
	{JSON({"allOf": [{"minimum": 1}, {"maximum": 2}]}), "2", "3", "must be at most 2"},
	{JSON({"$defs": {"a/b": {"maximum": 1}}, "items": {"$ref": "#/$defs/a~1b"}}), "[1]", "[2]", "`[0]` must be at most"},
	{JSON({"type": "array", "items": {"$ref": "#"}}), "[[[]]]", "[[1]]", "`[0][0]` must be of type array"},
	{JSON({"items": {"anyOf": [{"$ref": "#/items"}, {"$ref": "#/items"}]}}), "[]", "[1]", "too large or deep"},
};

static const struct thinning {
	const char *schema, *given, *left;
} thinnings[] = {
	{JSON({"properties": {"a": {"type": "string"}, "b": {"type": "null"}}}), JSON({"a": null, "b": null}), JSON({"b": null})},
	{JSON({"$defs": {"m": {"enum": [1]}}, "properties": {"a": {"$ref": "#/$defs/m"}}}), JSON({"a": null}), "{}"},
	{JSON({"items": {"properties": {"a": {"type": "string"}}}}), JSON([{"a": null, "z": 1}]), JSON([{"z": 1}])},
	{JSON({"anyOf": [{"properties": {"a": false}, "required": ["z"]}, {"properties": {"b": false}}]}),
	 JSON({"a": null, "b": null}), JSON({"a": null})},
};
/* clang-format on */

static json_t *parse(const char *text)
{
	struct err err;
	json_t *json = json_parse(bytes_of(text), &err);

	assert_non_null(json);
	return json;
}

static void each_keyword_admits_and_refuses(UNUSED void **state)
{
	for (const struct sample *sample = samples; sample < samples + countof(samples); sample++) {
		OWNED(json)
		json_t *schema = parse(sample->schema), *good = parse(sample->good), *bad = parse(sample->bad);
		struct err err = {0};

		if (!schema_check(schema, good, SCHEMA_OPEN, &err) || schema_check(schema, bad, SCHEMA_OPEN, &err) ||
		    !strstr(err.text, sample->complaint))
			fail_msg("%s: %s", sample->schema, err.text);
	}
}

static void a_null_is_dropped_only_where_the_schema_has_no_use_for_it(UNUSED void **state)
{
	for (const struct thinning *row = thinnings; row < thinnings + countof(thinnings); row++) {
		OWNED(json) json_t *schema = parse(row->schema), *value = parse(row->given), *left = parse(row->left);

		schema_drop_nulls(schema, value);
		if (!json_equal(value, left))
			fail_msg("%s", row->schema);
	}
}

static void a_malformed_schema_is_unusable(UNUSED void **state)
{
	static const char *const members[] = {
	        "\"required\": \"a\"",      "\"properties\": {\"a\": 1}", "\"anyOf\": [{\"type\": \"text\"}]",
	        "\"items\": {\"enum\": 1}", "\"properties\": null",       "\"properties\": {\"a\": true}"};

	for (size_t i = 0; i < countof(members); i++) {
		OWNED(mem) char *text = xformat("{\"type\": \"object\", %s}", members[i]);
		OWNED(json) json_t *schema = parse(text);
		struct err err;

		assert_int_equal(schema_usable(schema, &err), i == countof(members) - 1);
	}
}

static bool nested_is_usable(const char *keyword, int depth)
{
	json_t *inner = json_pack("{s[s]}", "type", "string");
	struct err err;

	while (depth--)
		inner = str_eq(keyword, "properties")
		                ? json_pack("{ss s{so}}", "type", "object", "properties", "a", inner)
		                : json_pack("{ss so}", "type", "object", keyword, inner);

	OWNED(json) json_t *schema = inner;

	return schema_usable(schema, &err);
}

static void a_schema_may_nest_32_deep(UNUSED void **state)
{
	struct strs keywords = STRS("properties", "items", "additionalProperties");

	FOR_EACH (keyword, keywords) {
		assert_true(nested_is_usable(*keyword, 32));
		assert_false(nested_is_usable(*keyword, 33));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_keyword_admits_and_refuses),
	        cmocka_unit_test(a_null_is_dropped_only_where_the_schema_has_no_use_for_it),
	        cmocka_unit_test(a_malformed_schema_is_unusable),
	        cmocka_unit_test(a_schema_may_nest_32_deep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
