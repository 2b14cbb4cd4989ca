/* Checks a tool call's arguments against a JSON Schema, in words that a model can act on. */
#include "brain/schema/schema.h"

#include <math.h>

#include "common/arena.h"
#include "common/text.h"

#define MAX_FAULTS 5
#define MAX_SHOWN 160 /* bytes of a name or a list of choices in one fault */
#define MAX_NESTING 32
#define WELL_FORMED_DEPTH (3 * MAX_NESTING + 5)

extern const char brain_schema_data_well_formed_json[];

struct check {
	const json_t *root;
	enum schema_objects objects;
	bool drops_nulls; /* the value is known to fit, and loses the nulls that stand for nothing */
	struct buf path, report;
	int depth, faults;
	int trials; /* how many alternatives are being tried; their faults are not reported */
	int64_t work;
	bool exhausted;
};

static bool check_value(struct check *check, const json_t *schema, const json_t *value);

static bool PRINTF(2, 3) fault(struct check *check, const char *fmt, ...)
{
	if (check->trials || check->faults++ >= MAX_FAULTS)
		return false;
	if (check->report.n)
		buf_puts(&check->report, "; ");
	if (check->path.n)
		buf_printf(&check->report, "`%s` ", buf_text(&check->path));
	else
		buf_puts(&check->report, "the arguments ");
	BUF_ADD_FORMATTED(&check->report, fmt);
	return false;
}

static bool spend(struct check *check, size_t work)
{
	check->work += (int64_t)work;
	check->exhausted |= check->work > SCHEMA_MAX_WORK ||
	                    check->depth > (check->objects == SCHEMA_OF_SCHEMA ? WELL_FORMED_DEPTH : SCHEMA_MAX_DEPTH);
	return !check->exhausted;
}

static int shown(const char *text)
{
	return (int)text_cut(bytes_of(text), MAX_SHOWN);
}

static const char *type_of(const json_t *value)
{
	static const char *const names[] = {
	        [JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string", [JSON_INTEGER] = "integer",
	        [JSON_REAL] = "number",   [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean", [JSON_NULL] = "null",
	};

	return names[json_typeof(value)];
}

static bool is_type(const json_t *value, const char *type)
{
	if (str_eq(type, "number"))
		return json_is_number(value);
	if (str_eq(type, "integer") && json_is_real(value))
		return json_real_value(value) == floor(json_real_value(value));
	return str_eq(type, type_of(value));
}

static bool check_type(struct check *check, const json_t *type, const json_t *value)
{
	OWNED(buf) struct buf wanted = {0};
	size_t count = json_is_string(type) ? 1 : json_array_size(type);

	for (size_t i = 0; i < count && spend(check, 1); i++) {
		const char *name = json_string_value(json_is_string(type) ? type : json_array_get(type, i));

		if (!name || is_type(value, name))
			return true;
		buf_printf(&wanted, "%s%s", i ? " or " : "", name);
	}
	return !count ||
	       fault(check, "must be of type %.*s, not %s", shown(wanted.at), buf_text(&wanted), type_of(value));
}

static bool same(const json_t *a, const json_t *b)
{
	if (json_is_number(a) && json_is_number(b))
		return json_number_value(a) == json_number_value(b);
	return json_equal(a, b);
}

static bool check_choices(struct check *check, const json_t *schema, const json_t *value)
{
	OWNED(buf) struct buf wanted = {0};
	const json_t *only = json_object_get(schema, "const"), *choices = json_object_get(schema, "enum");

	if (only && !same(only, value)) {
		if (!check->trials)
			json_append(&wanted, only);
		return fault(check, "must be %.*s", shown(wanted.at), buf_text(&wanted));
	}
	if (!json_is_array(choices) || !spend(check, json_array_size(choices)))
		return true;
	for (size_t i = 0; i < json_array_size(choices); i++)
		if (same(json_array_get(choices, i), value))
			return true;
	if (!check->trials && check->faults < MAX_FAULTS)
		json_append(&wanted, choices);
	return fault(check, "must be one of %.*s", shown(wanted.at), buf_text(&wanted));
}

static size_t characters(const json_t *string)
{
	const char *text = json_string_value(string);
	size_t count = 0;

	for (size_t i = 0; i < json_string_length(string); i++)
		count += (text[i] & 0xc0) != 0x80;
	return count;
}

static double measure(const json_t *value)
{
	if (json_is_number(value))
		return json_number_value(value);
	if (json_is_string(value))
		return (double)characters(value);
	return (double)(json_is_array(value) ? json_array_size(value) : json_object_size(value));
}

static bool check_bounds(struct check *check, const json_t *schema, const json_t *value)
{
	static const struct bound {
		const char *keyword, *type, *demand, *unit;
		int side; /* the sign of value - limit that is out of bounds */
		bool exclusive;
	} bounds[] = {
	        {"minimum", "number", "be at least", "", -1},
	        {"maximum", "number", "be at most", "", 1},
	        {"exclusiveMinimum", "number", "be more than", "", -1, true},
	        {"exclusiveMaximum", "number", "be less than", "", 1, true},
	        {"minLength", "string", "have at least", " character(s)", -1},
	        {"maxLength", "string", "have at most", " character(s)", 1},
	        {"minItems", "array", "have at least", " item(s)", -1},
	        {"maxItems", "array", "have at most", " item(s)", 1},
	        {"minProperties", "object", "have at least", " member(s)", -1},
	        {"maxProperties", "object", "have at most", " member(s)", 1},
	};

	for (const struct bound *bound = bounds; bound < bounds + countof(bounds); bound++) {
		const json_t *limit = json_object_get(schema, bound->keyword);

		if (!json_is_number(limit) || !is_type(value, bound->type) ||
		    !spend(check, json_string_length(value) / KIB))
			continue;

		double excess = (measure(value) - json_number_value(limit)) * bound->side;

		if (excess > 0 || (excess == 0 && bound->exclusive))
			return fault(check, "must %s %.15g%s", bound->demand, json_number_value(limit), bound->unit);
	}
	return true;
}

static bool fits(struct check *check, const json_t *schema, const json_t *value)
{
	check->trials++;
	bool good = check_value(check, schema, value);
	check->trials--;
	return good;
}

static bool check_items(struct check *check, const json_t *schema, const json_t *array)
{
	const json_t *rest = json_object_get(schema, "items"), *first = json_object_get(schema, "prefixItems");
	size_t mark = check->path.n;
	bool good = true;

	if (json_is_array(rest)) { /* a tuple, as drafts before 2020 wrote it */
		first = rest;
		rest = json_object_get(schema, "additionalItems");
	}
	for (size_t i = 0; i < json_array_size(array) && !check->exhausted; i++) {
		buf_printf(&check->path, "[%zu]", i);
		good &= check_value(check, json_array_get(first, i) ?: rest, json_array_get(array, i));
		buf_truncate(&check->path, mark);
	}
	return good;
}

bool schema_requires(const json_t *schema, const char *name)
{
	EACH_ITEM (required, json_object_get(schema, "required"))
		if (str_eq(json_string_value(required), name))
			return true;
	return false;
}

static bool fault_unknown(struct check *check, const json_t *properties, const char *name)
{
	OWNED(arena) struct arena arena = {0};
	struct strs known = {0};

	if (check->trials || check->faults >= MAX_FAULTS)
		return fault(check, "is unknown");
	EACH_MEMBER (key, ignored, properties)
		strs_add(&arena, &known, key);

	const char *all = known.n ? strs_join(known, ", ", &arena) : "none";
	const char *closest = text_closest(name, known);

	if (closest)
		return fault(check, "is unknown (did you mean `%.*s`?)", shown(closest), closest);
	return fault(check, "is unknown (known: %.*s)", shown(all), all);
}

static bool check_member(struct check *check, const json_t *schema, const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);
	const json_t *properties = json_object_get(schema, "properties");
	const json_t *others = json_object_get(schema, "additionalProperties");
	const json_t *own = json_object_get(properties, name);

	if (own && json_is_null(value) && check->objects != SCHEMA_OF_SCHEMA &&
	    spend(check, json_array_size(json_object_get(schema, "required"))) && !schema_requires(schema, name)) {
		if (check->drops_nulls && !check->trials && !fits(check, own, value))
			json_object_del((json_t *)object, name);
		return true;
	}
	if (own)
		return check_value(check, own, value);
	if (json_object_get(schema, "patternProperties"))
		return true;
	if (json_is_false(others) || (!others && properties && check->objects == SCHEMA_CLOSED))
		return fault_unknown(check, properties, name);
	return check_value(check, others, value);
}

static void enter_member(struct check *check, const char *name)
{
	buf_printf(&check->path, "%s%.*s", check->path.n ? "." : "", shown(name), name);
}

static bool check_members(struct check *check, const json_t *schema, const json_t *object)
{
	const json_t *required = json_object_get(schema, "required");
	size_t mark = check->path.n;
	bool good = true;
	const char *name;

	for (size_t i = 0; i < json_array_size(required) && spend(check, 1); i++) {
		name = json_string_value(json_array_get(required, i));
		if (!name || json_object_get(object, name))
			continue;
		enter_member(check, name);
		good = fault(check, "is required");
		buf_truncate(&check->path, mark);
	}
	for (void *at = json_object_iter((json_t *)object), *next; at && spend(check, 1); at = next) {
		next = json_object_iter_next((json_t *)object, at); /* this member may be dropped */
		name = json_object_iter_key(at);
		enter_member(check, name);
		good &= check_member(check, schema, object, name);
		buf_truncate(&check->path, mark);
	}
	return good;
}

/* oneOf is taken as anyOf: with `pattern` unchecked, a value may fit more forms here than it really does. */
static bool check_alternatives(struct check *check, const json_t *forms, const json_t *value)
{
	if (!json_array_size(forms))
		return true;
	for (size_t i = 0; i < json_array_size(forms) && !check->exhausted; i++)
		if (fits(check, json_array_get(forms, i), value))
			return !check->drops_nulls || check->trials ||
			       check_value(check, json_array_get(forms, i), value);
	fault(check, "must fit one of %zu forms, such as the first", json_array_size(forms));
	if (!check->trials)
		check_value(check, json_array_get(forms, 0), value);
	return false;
}

const json_t *schema_resolve(const json_t *root, const char *pointer)
{
	OWNED(buf) struct buf name = {0};

	if (!pointer || *pointer++ != '#')
		return NULL;
	while (root && *pointer == '/') {
		buf_truncate(&name, 0);
		for (pointer++; *pointer && *pointer != '/'; pointer++) {
			bool escape = pointer[0] == '~' && (pointer[1] == '0' || pointer[1] == '1');

			buf_add(&name, !escape ? pointer : *++pointer == '0' ? "~" : "/", 1);
		}
		root = json_is_array(root) ? json_array_get(root, strtoul(buf_text(&name), NULL, 10))
		                           : json_object_get(root, buf_text(&name));
	}
	return *pointer ? NULL : root;
}

static bool check_combined(struct check *check, const json_t *schema, const json_t *value)
{
	const json_t *all = json_object_get(schema, "allOf");
	const char *reference = json_text_at(schema, "$ref");
	bool good = spend(check, bytes_of(reference).n / 16) &&
	            check_value(check, schema_resolve(check->root, reference), value);

	for (size_t i = 0; i < json_array_size(all) && !check->exhausted; i++)
		good &= check_value(check, json_array_get(all, i), value);
	good &= check_alternatives(check, json_object_get(schema, "anyOf"), value);
	good &= check_alternatives(check, json_object_get(schema, "oneOf"), value);
	return good;
}

static bool check_value(struct check *check, const json_t *schema, const json_t *value)
{
	bool good;

	if (!schema)
		return true;
	if (!spend(check, 1))
		return false;
	if (!json_is_object(schema))
		return !json_is_false(schema) || fault(check, "must be left out");
	check->depth++;
	good = check_type(check, json_object_get(schema, "type"), value) && check_choices(check, schema, value) &&
	       check_bounds(check, schema, value) && (!json_is_array(value) || check_items(check, schema, value)) &&
	       (!json_is_object(value) || check_members(check, schema, value)) && check_combined(check, schema, value);
	check->depth--;
	return good;
}

static void check_release(struct check *check)
{
	buf_release(&check->path);
	buf_release(&check->report);
}

bool schema_check(const json_t *schema, const json_t *value, enum schema_objects objects, struct err *err)
{
	OWNED(check) struct check check = {.root = schema, .objects = objects};
	bool good = check_value(&check, schema, value);

	if (check.exhausted)
		good = err_set(err, ERR_LIMIT, "the arguments, or the tool's schema, are too large or deep to check");
	else if (!good)
		err_set(err, ERR_INVALID, "%.*s", (int)text_cut(buf_bytes(&check.report), sizeof(err->text) - 1),
		        buf_text(&check.report));
	return good;
}

bool schema_fits(struct schema_trial *trial, const json_t *part, const json_t *value)
{
	OWNED(check)
	struct check check = {.root = trial->root, .objects = trial->objects, .trials = 1, .work = trial->work};
	bool good = check_value(&check, part, value);

	trial->work = check.exhausted ? SCHEMA_MAX_WORK + 1 : check.work;
	return good && !check.exhausted;
}

void schema_drop_nulls(const json_t *schema, json_t *value)
{
	OWNED(check) struct check check = {.root = schema, .drops_nulls = true};

	check_value(&check, schema, value);
}

bool schema_usable(const json_t *schema, struct err *err)
{
	OWNED(json) json_t *well_formed = xchecked(json_parse(bytes_of(brain_schema_data_well_formed_json), err));

	if (!str_eq(json_text_at(schema, "type"), "object"))
		return err_set(err, ERR_INVALID, "its schema does not have the type \"object\"");
	if (schema_check(well_formed, schema, SCHEMA_OF_SCHEMA, err))
		return true;
	return err->code == ERR_LIMIT
	               ? err_set(err, ERR_LIMIT, "its schema is too large, or nested more than %d deep", MAX_NESTING)
	               : err_context(err, "its schema");
}
