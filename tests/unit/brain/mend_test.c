/* Arguments with one plain meaning are taken, and the others are refused. */
#include <setjmp.h>

#include "brain/schema/mend.h"

#include <cmocka.h>

#define JSON(...) #__VA_ARGS__
#define OF(...) "{\"type\": \"object\", \"properties\": {\"a\": " #__VA_ARGS__ "}}"
#define A(...) "{\"a\": " #__VA_ARGS__ "}"
#define STRINGS OF({"type" : "array", "items" : {"type" : "string"}})

/* clang-format off */
static const struct sample {
	const char *schema, *given, *meant; /* NULL if it is refused */
} samples[] = {
	{OF({"type": "integer"}), A("30"), A(30)},
	{OF({"type": "number"}), A(" 1.5 "), A(1.5)},
	{OF({"type": "integer"}), A("1.5")},
	{OF({"type": "integer"}), A("030")},
	{OF({"type": "integer"}), A("30s")},
	{OF({"type": "integer"}), A("1,000")},
	{OF({"type": "integer"}), A(true)},
	{OF({"type": "integer"}), A("")},
	{OF({"type": "integer"}), A("null"), A(null)},
	{OF({"type": "integer", "maximum": 5}), A("6")},
	{OF({"type": "boolean"}), A("False"), A(false)},
	{OF({"type": "boolean"}), A(1), A(true)},
	{OF({"type": "boolean"}), A(2)},
	{OF({"type": "boolean"}), A("true\u0000 not")},
	{OF({"type": ["boolean", "string"]}), A(1)},
	{OF({"type": "string"}), A(8080), A("8080")},
	{OF({"type": "string"}), A(1.10)},
	{OF({"type": "string"}), A(["ls -l"]), A("ls -l")},
	{OF({"type": "string"}), A(["ls", "-l"])},
	{OF({"type": "string"}), A({"b": 1})},
	{OF({"type": "string"}), A("[1]"), A("[1]")},
	{OF({"type": "string"}), A("null"), A("null")},
	{OF({"type": ["integer", "string"]}), A("1"), A("1")},
	{OF({"enum": ["python", "c"]}), A("Python"), A("python")},
	{OF({"enum": ["mB", "MB"]}), A("mb")},
	{STRINGS, A("[\"x\", 2]"), A(["x", "2"])},
	{STRINGS, A("x"), A(["x"])},
	{STRINGS, A(7), A(["7"])},
	{STRINGS, A("x y")},
	{STRINGS, A("x,y")},
	{STRINGS, A("[\"x\"")},
	{STRINGS, A("false")},
	{OF({"type": "array", "items": {"type": "array"}}), A([1, 2])},
	{OF({"type": "array", "items": {"required": ["b"]}}), A({"b": 1}), A([{"b": 1}])},
	{OF({"anyOf": [{"type": "integer"}, {"type": "null"}]}), A("1"), A(1)},
	{OF({"anyOf": [{"type": "string"}, {"type": "boolean"}]}), A(0)},
	{OF({"allOf": [{"$ref": "#"}]}), A("{\"a\": \"{}\"}"), A({"a": {}})},
	{OF({"anyOf": [{"$ref": "#/properties/a"}, {"$ref": "#/properties/a"}]}), A("1")},
	{OF({"type": "integer"}), JSON("{\"a\": \"1\"}"), A(1)},
	{OF({"type": "integer"}), JSON("\"{\\\"a\\\": 1}\""), A(1)},
	{OF({"type": "integer"}), "```json\n{\"a\": 1}\n```\n", A(1)},
	{OF({"type": "integer"}), "{\"a\": 1} {\"a\": 2}"},
	{OF({"type": "string"}), "{\"a\":\n\"x\\\"\n\ty\\\\\"\n}", A("x\"\n\ty\\")},
	{OF({"type": "string"}), "{\"a\": \"rm -r /tmp/"},
	{OF({"type": "integer"}), JSON({"a": "1", "description": "kept"}), JSON({"a": 1, "description": "kept"})},
	{JSON({"additionalProperties": false}), JSON({"description": "to see"}), "{}"},
	{JSON({"additionalProperties": false}), JSON({"dry_run": "yes"})},
	{JSON({"required": ["a"]}), JSON({"arguments": {"a": 1}}), A(1)},
	{JSON({"required": ["a"]}), JSON({"arguments": {"a": 1}, "b": 2})},
	{JSON({"properties": {"path": {}}, "required": ["path"]}), JSON({"file_path": "x"})},
};
/* clang-format on */

static void a_plug_in_gets_the_one_reading_that_fits(UNUSED void **state)
{
	for (const struct sample *row = samples; row < samples + countof(samples); row++) {
		OWNED(json) json_t *schema = json_parse(bytes_of(row->schema), IGNORED);
		OWNED(json) json_t *meant = json_parse(bytes_of(row->meant), IGNORED);
		OWNED(json) json_t *read = mend_arguments(schema, bytes_of(row->given), SCHEMA_OPEN, IGNORED);
		bool taken = read && schema_check(schema, read, SCHEMA_OPEN, IGNORED);

		assert_non_null(schema);
		if (row->meant ? !taken || !json_equal(read, meant) : taken)
			fail_msg("%s for %s", row->given, row->schema);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_plug_in_gets_the_one_reading_that_fits)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
