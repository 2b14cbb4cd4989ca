#include "brain/schema/flat.h"

#include "brain/schema/schema.h"

#define MAX_WORK 20000

bool fitter_spend(struct fitter *fitter, size_t work)
{
	return (fitter->work += (int64_t)work) <= MAX_WORK;
}

static bool has_item(const json_t *array, const json_t *wanted)
{
	EACH_ITEM (item, array)
		if (item == wanted || json_equal(item, wanted))
			return true;
	return false;
}

void forms_add(json_t *array, json_t *taken)
{
	if (json_array_size(array) < FLAT_MAX_FORMS && !has_item(array, taken))
		json_array_append(array, taken);
	json_decref(taken);
}

static json_t *member_object(json_t *flat, const char *key)
{
	if (!json_object_get(flat, key))
		json_object_set_new(flat, key, json_object());
	return json_object_get(flat, key);
}

/* A property that both have becomes `how` the two. */
static void merge_properties(struct fitter *fitter, json_t *flat, const json_t *properties, const char *how)
{
	EACH_MEMBER (name, schema, fitter_spend(fitter, json_object_size(properties)) ? properties : NULL) {
		json_t *all = member_object(flat, "properties"), *known = json_object_get(all, name);
		OWNED(json) json_t *list = json_object_size(known) == 1 ? json_copy(json_object_get(known, how)) : NULL;

		fitter_spend(fitter, strlen(name) / 16 + json_array_size(list));
		if (known && json_array_append(list, schema) != 0)
			json_object_set_new(all, name, json_pack("{s[OO]}", how, known, schema));
		else
			json_object_set_new(all, name, known ? json_pack("{sO}", how, list) : json_incref(schema));
	}
}

static void flatten(struct fitter *fitter, json_t *flat, const json_t *schema, int hops, int *depth);

static void follow(struct fitter *fitter, json_t *flat, const char *reference, int hops, int *depth)
{
	const json_t *target = fitter_spend(fitter, strlen(reference) / 16 + json_array_size(fitter->within) / 16)
	                               ? schema_resolve(fitter->root, reference)
	                               : NULL;

	EACH_ITEM (outer, fitter->within)
		if (outer == target && depth)
			*depth = 0;
	if (target)
		json_array_append(json_object_get(flat, "$ref"), (json_t *)target);
	flatten(fitter, flat, target, hops + 1, depth);
}

/* The first to give a keyword has it. Further alternatives, and conditions, matter only for the properties that they
 * add, so they are set aside in "also". */
static void take_keyword(struct fitter *fitter, json_t *flat, const char *key, json_t *value)
{
	if (strs_has(STRS("then", "else"), key))
		json_array_append(json_object_get(flat, "also"), value);
	else if (str_eq(key, "anyOf") && json_object_get(flat, key) && fitter_spend(fitter, json_array_size(value)))
		json_array_extend(json_object_get(flat, "also"), value);
	else if (!strs_has(STRS("properties", "required", "allOf", "named", "one of"), key) &&
	         !json_object_get(flat, key))
		json_object_set(flat, key, value);
}

static void flatten(struct fitter *fitter, json_t *flat, const json_t *schema, int hops, int *depth)
{
	if (hops > FLAT_MAX_HOPS || !fitter_spend(fitter, 1 + json_object_size(schema)))
		return;
	EACH_MEMBER (key, value, schema)
		take_keyword(fitter, flat, str_eq(key, "oneOf") ? "anyOf" : key, value);
	merge_properties(fitter, flat, json_object_get(schema, "properties"), "allOf");
	EACH_ITEM (name, json_object_get(schema, "required"))
		if (fitter_spend(fitter, 1 + json_string_length(name) / 16) && json_is_string(name))
			json_object_set_new(member_object(flat, "required"), json_string_value(name), json_true());
	if (json_text_at(schema, "$ref"))
		follow(fitter, flat, json_text_at(schema, "$ref"), hops, depth);
	EACH_ITEM (part, json_object_get(schema, "allOf"))
		flatten(fitter, flat, part, hops + 1, depth);
}

json_t *flat_of(struct fitter *fitter, const json_t *schema, int *depth)
{
	json_t *flat = json_pack("{s[] s[]}", "$ref", "also");

	flatten(fitter, flat, schema, 0, depth);
	return flat;
}

/* Adds the properties of one alternative that are not `defined` for all. Returns those that it requires. */
static json_t *fold_form(struct fitter *fitter, json_t *flat, const json_t *defined, const json_t *form, int hops)
{
	OWNED(json) json_t *branch = flat_of(fitter, form, NULL), *own = json_object();
	json_t *required = json_array();

	flat_fold(fitter, branch, hops + 1);
	EACH_MEMBER (name, schema, json_object_get(branch, "properties"))
		if (!json_is_false(schema) && !json_object_size(json_object_get(defined, name)))
			json_object_set(own, name, schema);
	merge_properties(fitter, flat, own, "anyOf");
	json_object_update(member_object(flat, "named"), json_object_get(branch, "named"));
	json_object_update(member_object(flat, "named"), json_object_get(branch, "required"));
	EACH_MEMBER (name, yes, json_object_get(branch, "required"))
		json_array_append_new(required, json_string(name));
	return required;
}

void flat_fold(struct fitter *fitter, json_t *flat, int hops)
{
	OWNED(json) json_t *forms = json_incref(json_object_get(flat, "anyOf"));
	OWNED(json) json_t *defined = json_copy(json_object_get(flat, "properties")), *sets = json_array();
	bool may_go_on = hops < FLAT_MAX_HOPS && fitter_spend(fitter, json_object_size(defined));

	json_object_del(flat, "anyOf");
	EACH_ITEM (form, may_go_on ? forms : NULL)
		forms_add(sets, fold_form(fitter, flat, defined, form, hops));
	if (json_object_size(json_object_get(flat, "named")))
		json_object_set(flat, "one of", sets);
	EACH_ITEM (form, may_go_on ? json_object_get(flat, "also") : NULL)
		json_decref(fold_form(fitter, flat, defined, form, hops));
}

void flat_enter(struct fitter *fitter, const json_t *flat)
{
	json_array_extend(fitter->within, json_object_get(flat, "$ref"));
}

void flat_leave(struct fitter *fitter, const json_t *flat)
{
	for (size_t n = json_array_size(json_object_get(flat, "$ref")); n--;)
		json_array_remove(fitter->within, json_array_size(fitter->within) - 1);
}
