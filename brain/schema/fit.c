/* One schema that a provider refuses fails every request, so a fitted one is built afresh from what all accept.
 *
 *   in the original               refused by                     becomes
 *   anyOf, oneOf, allOf on top    OpenAI, Anthropic, Kimi        one object with the properties of all
 *   type beside anyOf             Kimi                           a type in each alternative
 *   $ref                          Kimi, llama.cpp; Ollama drops  what it refers to, and a cycle an open value
 *   a list of types               Gemini behind a proxy          anyOf
 *   no type, or `true`            Ollama, llama.cpp, Kimi        the type that it implies, or anyOf all types
 *   no items, or a list of them   OpenAI, Kimi, xAI              one schema of items
 *   no properties                 OpenAI; llama.cpp allows none  empty properties, and additionalProperties
 *   required but not defined      Gemini, Kimi                   a property
 *   $top, a[b] or a long name     Anthropic, on top              another name
 *   bounds, patterns and formats  llama.cpp, xAI, Gemini         words in the description, as do some enums */
#include "brain/schema/fit.h"

#include <math.h>

#include "brain/schema/flat.h"
#include "common/arena.h"
#include "common/text.h"

#define MAX_CHOICES 256
#define MAX_DESCRIPTION (2 * KIB)
#define MAX_TOLD 300 /* bytes of one keyword's value */
#define MAX_NAME 64
#define NO_BOUND 9007199254740991.0 /* what Zod gives every integer */
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
#define RESERVED_NAMES STRS("", "$ref", "$defs", "anyOf", "required", "additionalProperties") /* by Kimi */
#define TYPES STRS("string", "number", "boolean", "object", "array", "integer", "null")

static const struct keyword {
	const char *name;
	const char *type; /* that it applies to, and implies; NULL for any */
	bool told;        /* in the description */
} keywords[] = {
        {"properties", "object"},
        {"required", "object"},
        {"additionalProperties", "object"},
        {"patternProperties", "object"},
        {"minProperties", "object", true},
        {"maxProperties", "object", true},
        {"items", "array"},
        {"prefixItems", "array"},
        {"minItems", "array", true},
        {"maxItems", "array", true},
        {"uniqueItems", "array", true},
        {"format", "string", true},
        {"pattern", "string", true},
        {"minLength", "string", true},
        {"maxLength", "string", true},
        {"minimum", "number", true},
        {"maximum", "number", true},
        {"exclusiveMinimum", "number", true},
        {"exclusiveMaximum", "number", true},
        {"multipleOf", "number", true},
        {"default", NULL, true},
        {"examples", NULL, true},
        {"deprecated", NULL, true},
};

static json_t *fit(struct fitter *fitter, const json_t *schema, int depth, bool optional);

/* Descriptions. */

static void tell(struct fitter *fitter, struct buf *told, const char *keyword, const json_t *value, size_t max)
{
	OWNED(buf) struct buf text = {0};

	if (!value || json_is_null(value) || fabs(json_number_value(value)) >= NO_BOUND || !fitter_spend(fitter, 1))
		return;
	if (json_is_real(value))
		buf_printf(&text, "%.15g", json_real_value(value));
	else
		json_append(&text, value);
	fitter_spend(fitter, text.n / 16);
	buf_printf(told, "%s%s: %.*s%s", told->n ? ", " : "", keyword, (int)text_cut(buf_bytes(&text), max), text.at,
	           text.n > max ? "..." : "");
}

/* Tells those of the flat schema's keywords that apply to `type`, or with NULL those that apply to any. */
static void tell_keywords(struct fitter *fitter, struct buf *told, const json_t *flat, const char *type)
{
	for (const struct keyword *keyword = keywords; keyword < keywords + countof(keywords); keyword++)
		if (keyword->told &&
		    (type ? str_eq(keyword->type, str_eq(type, "integer") ? "number" : type) : !keyword->type))
			tell(fitter, told, keyword->name, json_object_get(flat, keyword->name), MAX_TOLD);
}

/* Puts words, and what is told, before any description that it has. */
static void describe(struct fitter *fitter, json_t *fitted, const char *words, const struct buf *told)
{
	OWNED(buf) struct buf text = {0};
	const char *had = json_text_at(fitted, "description");

	if (words)
		buf_add(&text, words,
		        text_cut((struct bytes){words, strnlen(words, MAX_DESCRIPTION + 1)}, MAX_DESCRIPTION));
	if (told->n)
		buf_printf(&text, "%s(%s)", text.n ? " " : "", told->at);
	fitter_spend(fitter, text.n / 16);
	if (had)
		buf_printf(&text, "%s%s", text.n ? " " : "", had);
	if (text.n)
		json_object_set_new(fitted, "description", json_of_bytes(buf_bytes(&text)));
}

/* Values of one type. */

/* Zod writes "left out" as {"not": {}}. */
static bool admits_nothing(const json_t *schema)
{
	const json_t *excluded = json_object_get(schema, "not");

	return json_is_false(schema) || (json_is_object(excluded) && !json_object_size(excluded));
}

static const char *type_of(const json_t *value)
{
	return json_is_string(value)    ? "string"
	       : json_is_integer(value) ? "integer"
	       : json_is_real(value)    ? "number"
	       : json_is_boolean(value) ? "boolean"
	       : json_is_array(value)   ? "array"
	       : json_is_object(value)  ? "object"
	                                : "null";
}

/* A new array; empty if any value will do. */
static json_t *choices_of(struct fitter *fitter, const json_t *flat)
{
	json_t *only = json_object_get(flat, "const"), *choices = json_object_get(flat, "enum");

	if (only)
		return json_pack("[O]", only);
	return json_is_array(choices) && fitter_spend(fitter, json_array_size(choices) / 4) ? json_incref(choices)
	                                                                                    : json_array();
}

/* Gemini takes only strings that are not empty, xAI none with a slash, and llama.cpp misreads escapes. */
static bool is_plain_choice(const json_t *choice)
{
	const char *text = json_string_value(choice);

	for (size_t i = 0; i < json_string_length(choice); i++)
		if ((unsigned char)text[i] < ' ' || strchr("/\\\"", text[i]))
			return false;
	return json_string_length(choice) > 0;
}

static void fit_choices(struct fitter *fitter, json_t *fitted, const json_t *flat, const char *type, struct buf *told)
{
	OWNED(json) json_t *all = choices_of(fitter, flat), *choices = json_array(), *seen = json_object();
	bool plain = str_eq(type, "string");

	EACH_ITEM (choice, all) {
		const char *text = json_string_value(choice);

		if (json_is_null(choice) || (text && json_object_get(seen, text)) ||
		    !fitter_spend(fitter, json_string_length(choice) / 16))
			continue;
		plain &= is_plain_choice(choice);
		json_array_append(choices, choice);
		json_object_set_new(seen, text ?: "", json_true());
	}
	if (!json_array_size(choices) || str_eq(type, "null"))
		return;
	if (plain && json_array_size(choices) <= MAX_CHOICES)
		json_object_set(fitted, "enum", choices);
	else
		tell(fitter, told, "one of", choices, MAX_DESCRIPTION);
}

static json_t *open_object(void)
{
	return json_pack("{ss s{} sb}", "type", "object", "properties", "additionalProperties", true);
}

/* No finite schema with a type in every part says "anything", so arrays within arrays are left unsaid. */
static void add_any(json_t *forms, bool arrays)
{
	for (size_t i = 0; i < 3; i++)
		forms_add(forms, json_pack("{ss}", "type", TYPES.at[i]));
	forms_add(forms, open_object());
	if (arrays) {
		json_t *items = json_array();

		add_any(items, false);
		forms_add(forms, json_pack("{ss s{so}}", "type", "array", "items", "anyOf", items));
	}
}

static void fit_items(struct fitter *fitter, json_t *fitted, const json_t *flat, int depth, struct buf *told)
{
	json_t *rest = json_object_get(flat, "items"), *first = json_object_get(flat, "prefixItems");
	OWNED(json) json_t *forms = json_array(), *order = json_array();

	if (json_is_array(rest)) {
		first = rest;
		rest = json_object_get(flat, "additionalItems");
	}
	EACH_ITEM (item, fitter_spend(fitter, json_array_size(first)) ? first : NULL) {
		json_array_append(forms, item);
		json_array_append_new(order, json_of_text(json_text_at(item, "type") ?: "value"));
	}
	if (json_is_object(rest))
		json_array_append(forms, rest);
	if (json_array_size(order))
		tell(fitter, told, "in this order", order, MAX_TOLD);

	OWNED(json) json_t *items = json_array_size(order) ? json_pack("{sO}", "anyOf", forms) : json_incref(rest);

	json_object_set_new(fitted, "items", fit(fitter, depth > 0 ? items : NULL, depth - 1, false));
}

/* Returns the names of those that it cannot spell out, in a new array. Those on top are renamed instead. */
static json_t *fit_properties(struct fitter *fitter, json_t *fitted, const json_t *flat, int depth, bool on_top)
{
	OWNED(json) json_t *all = json_object(), *properties = json_object(), *required = json_array();
	json_t *needed = json_object_get(flat, "required"), *left_out = json_array();

	json_object_update(all, json_object_get(flat, "properties"));
	json_object_update_missing(all, needed);
	json_object_update_missing(all, json_object_get(flat, "named"));
	EACH_MEMBER (name, schema, all) {
		bool is_needed = json_object_get(needed, name);

		if (!fitter_spend(fitter, 1) || admits_nothing(schema))
			continue;
		if (depth <= 0 || (!on_top && strs_has(RESERVED_NAMES, name))) {
			json_array_append_new(left_out, json_string(name));
			continue;
		}
		json_object_set_new(properties, name, fit(fitter, schema, depth - 1, !is_needed));
		if (is_needed)
			json_array_append_new(required, json_string(name));
	}
	json_object_set(fitted, "properties", properties);
	if (json_array_size(required))
		json_object_set(fitted, "required", required);
	return left_out;
}

static void fit_object(struct fitter *fitter, json_t *fitted, const json_t *flat, int depth, bool on_top,
                       struct buf *told)
{
	OWNED(json) json_t *left_out = fit_properties(fitter, fitted, flat, depth, on_top);
	const json_t *others = json_object_get(flat, "additionalProperties");
	bool open = json_is_true(others) || json_object_get(flat, "patternProperties") || json_array_size(left_out);

	if (json_object_size(others) && !open && depth > 0)
		json_object_set_new(fitted, "additionalProperties", fit(fitter, others, depth - 1, false));
	else if (open || json_is_object(others) || (!on_top && !others && !json_object_get(flat, "properties")))
		json_object_set_new(fitted, "additionalProperties", json_true());
	if (json_array_size(left_out))
		tell(fitter, told, "further properties", left_out, MAX_TOLD);
	tell(fitter, told, "give one of these sets of properties", json_object_get(flat, "one of"), MAX_TOLD);
}

static json_t *fit_as(struct fitter *fitter, const json_t *flat, const char *type, int depth, bool on_top)
{
	OWNED(buf) struct buf told = {0};
	json_t *fitted = json_pack("{ss}", "type", type);

	if (str_eq(type, "object"))
		fit_object(fitter, fitted, flat, depth, on_top, &told);
	else if (str_eq(type, "array"))
		fit_items(fitter, fitted, flat, depth, &told);
	fit_choices(fitter, fitted, flat, type, &told);
	tell_keywords(fitter, &told, flat, type);
	describe(fitter, fitted, NULL, &told);
	return fitted;
}

/* Alternatives. */

static void add_type(json_t *types, const char *type)
{
	if (type && strs_has(TYPES, type))
		forms_add(types, json_string(type));
}

/* A new array; empty if nothing tells. */
static json_t *types_of(struct fitter *fitter, const json_t *flat)
{
	json_t *types = json_array(), *listed = json_object_get(flat, "type");

	add_type(types, json_string_value(listed));
	EACH_ITEM (type, fitter_spend(fitter, json_array_size(listed)) ? listed : NULL)
		add_type(types, json_string_value(type));

	OWNED(json) json_t *choices = json_array_size(types) ? NULL : choices_of(fitter, flat);

	EACH_ITEM (choice, choices)
		add_type(types, type_of(choice));
	for (size_t i = 0; i < countof(keywords) && !json_array_size(types); i++)
		if (json_object_get(flat, keywords[i].name))
			add_type(types, keywords[i].type);
	if (json_array_size(types) && json_is_true(json_object_get(flat, "nullable")))
		add_type(types, "null");
	return types;
}

static void add_forms(struct fitter *fitter, json_t *forms, json_t *flat, int depth, int hops);

/* It has what stands beside the alternatives, unless it says otherwise. */
static void add_branch(struct fitter *fitter, json_t *forms, const json_t *outer, const json_t *form, int depth,
                       int hops)
{
	OWNED(json) json_t *flat = flat_of(fitter, form, &depth), *own = json_array();
	OWNED(buf) struct buf told = {0};
	const char *title = json_object_get(flat, "const") ? json_text_at(flat, "title") : NULL;
	const char *words = json_text_at(flat, "description") ?: title;

	fitter_spend(fitter, json_object_size(outer));
	EACH_MEMBER (key, value, outer)
		if (!str_eq(key, "anyOf") && !json_object_get(flat, key))
			json_object_set(flat, key, value);
	add_forms(fitter, own, flat, depth, hops);
	EACH_ITEM (fitted, own) {
		describe(fitter, fitted, fitted_index ? NULL : words, &told);
		forms_add(forms, json_incref(fitted));
	}
}

static void add_forms(struct fitter *fitter, json_t *forms, json_t *flat, int depth, int hops)
{
	if (json_object_get(flat, "properties"))
		flat_fold(fitter, flat, hops);

	const json_t *branches = hops < FLAT_MAX_HOPS ? json_object_get(flat, "anyOf") : NULL;
	OWNED(json) json_t *types = json_array_size(branches) ? NULL : types_of(fitter, flat);

	flat_enter(fitter, flat);
	EACH_ITEM (branch, branches)
		if (!admits_nothing(branch) && fitter_spend(fitter, 1))
			add_branch(fitter, forms, flat, branch, depth, hops + 1);
	EACH_ITEM (type, types)
		forms_add(forms, fit_as(fitter, flat, json_string_value(type), depth, false));
	flat_leave(fitter, flat);
	if (json_array_size(forms) >= FLAT_MAX_FORMS)
		json_array_clear(forms);
	if (!json_array_size(forms) && fitter_spend(fitter, 16))
		add_any(forms, depth >= 0);
}

/* Kimi refuses a description both beside anyOf and within it. A lone one moves out; else the first form is described.
 */
static json_t *part_to_describe(json_t *fitted)
{
	json_t *forms = json_object_get(fitted, "anyOf"), *described = NULL;

	EACH_ITEM (form, forms) {
		if (described && json_object_get(form, "description"))
			return json_array_get(forms, 0);
		described = json_object_get(form, "description") ? form : described;
	}
	if (described) {
		json_object_set(fitted, "description", json_object_get(described, "description"));
		json_object_del(described, "description");
	}
	return fitted;
}

/* A null that only means "left out" is not worth an alternative. */
static json_t *fit(struct fitter *fitter, const json_t *schema, int depth, bool optional)
{
	OWNED(json) json_t *flat = flat_of(fitter, schema, &depth), *forms = json_array();
	OWNED(buf) struct buf told = {0};

	add_forms(fitter, forms, flat, depth, 0);
	if (optional && json_is_null(json_object_get(flat, "default")))
		for (size_t i = json_array_size(forms); i-- && json_array_size(forms) > 1;)
			if (str_eq(json_text_at(json_array_get(forms, i), "type"), "null"))
				json_array_remove(forms, i);

	json_t *fitted =
	        json_array_size(forms) == 1 ? json_incref(json_array_get(forms, 0)) : json_pack("{sO}", "anyOf", forms);

	tell_keywords(fitter, &told, flat, NULL);
	describe(fitter, part_to_describe(fitted), json_text_at(flat, "description"), &told);
	return fitted;
}

/* The top. */

/* Each attempt that is too much work spells out one level less. */
static json_t *fit_top(const json_t *schema)
{
	for (int depth = FIT_MAX_DEPTH; depth > 0; depth--) {
		OWNED(json) json_t *within = json_array();
		OWNED(buf) struct buf told = {0};
		struct fitter fitter = {schema, within};
		OWNED(json) json_t *flat = flat_of(&fitter, schema, NULL);

		json_array_append(within, (json_t *)schema);
		flat_enter(&fitter, flat);
		flat_fold(&fitter, flat, 0);
		json_object_del(flat, "enum");
		json_object_del(flat, "const");

		OWNED(json) json_t *fitted = fit_as(&fitter, flat, "object", depth, true);

		describe(&fitter, fitted, json_text_at(flat, "description"), &told);
		if (fitter_spend(&fitter, 0))
			return json_incref(fitted);
	}
	return open_object();
}

static bool is_plain_name(const char *name)
{
	return *name && strlen(name) <= MAX_NAME && !name[strspn(name, NAME_CHARACTERS)] &&
	       !strs_has(RESERVED_NAMES, name);
}

/* For each name that is refused, the one that stands for it, in a new object. */
static json_t *new_names(const json_t *properties)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(json) json_t *taken = json_copy((json_t *)properties);
	json_t *names = json_object();
	size_t serial = 1;

	EACH_MEMBER (name, schema, properties) {
		if (is_plain_name(name))
			continue;

		char *stem = arena_format(&arena, "%.*s", MAX_NAME - 8, *name ? name : "_"), *plain = stem;

		for (char *at = stem; *(at += strspn(at, NAME_CHARACTERS));)
			*at = '_';
		while (json_object_get(taken, plain))
			plain = arena_format(&arena, "%s_%zu", stem, ++serial);
		json_object_set_new(taken, plain, json_true());
		json_object_set_new(names, name, json_string(plain));
	}
	return names;
}

json_t *schema_fit(const json_t *schema)
{
	json_t *fitted = fit_top(schema), *properties = json_object();
	OWNED(json) json_t *names = new_names(json_object_get(fitted, "properties"));

	EACH_MEMBER (name, property, json_object_get(fitted, "properties"))
		json_object_set(properties, json_text_at(names, name) ?: name, property);
	json_object_set_new(fitted, "properties", properties);
	EACH_ITEM (name, json_object_get(fitted, "required"))
		if (json_text_at(names, json_string_value(name)))
			json_string_set(name, json_text_at(names, json_string_value(name)));
	return fitted;
}

bool schema_restore_names(const json_t *schema, json_t *arguments)
{
	OWNED(json) json_t *fitted = fit_top(schema), *names = new_names(json_object_get(fitted, "properties"));
	bool any = false;

	EACH_MEMBER (own, plain, names) {
		json_t *value = json_object_get(arguments, json_string_value(plain));

		if (value && !json_object_get(arguments, own)) {
			json_object_set(arguments, own, value);
			json_object_del(arguments, json_string_value(plain));
			any = true;
		}
	}
	return any;
}
