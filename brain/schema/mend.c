/* Reads a call's arguments as the model plainly meant them. Each function here gives a new reference. */
#include "brain/schema/mend.h"

#include <ctype.h>
#include <strings.h>

#include "common/arena.h"

#define SPACE " \t\r\n"
#define FENCE "```"
#define MAX_ENCODINGS 3

/* Members that only say why a call is made. */
#define REMARKS \
	STRS("description", "explanation", "reason", "reasoning", "justification", "rationale", "thought", "purpose", \
	     "comment", "summary", "why")
#define WRAPPERS STRS("arguments", "parameters", "args", "input")

/* Names that models bring from other agents. `timeout` is not here: some count it in seconds, some in milliseconds. */
static const char *const habits[][2] = {
        {"file_path", "path"},
        {"filePath", "path"},
        {"filepath", "path"},
        {"filename", "path"},
        {"file", "path"},
        {"directory", "path"},
        {"dir_path", "path"},
        {"contents", "content"},
        {"file_text", "content"},
        {"cmd", "command"},
        {"workdir", "cwd"},
        {"working_directory", "cwd"},
        {"run_in_background", "background"},
        {"is_background", "background"},
        {"timeout_seconds", "timeout_s"},
        {"old_string", "old"},
        {"oldString", "old"},
        {"old_str", "old"},
        {"old_text", "old"},
        {"oldText", "old"},
        {"new_string", "new"},
        {"newString", "new"},
        {"new_str", "new"},
        {"new_text", "new"},
        {"newText", "new"},
        {"replace_all", "all"},
        {"replaceAll", "all"},
        {"include", "glob"},
        {"reason", "why"},
        {"justification", "why"},
        {"step", "text"},
        {"content", "text"},
};

struct mender {
	struct schema_trial trial;
	int depth;
};

/* The readings of one value that fit. */
struct choice {
	json_t *first;
	bool ambiguous;
};

static json_t *mend(struct mender *mender, const json_t *schema, json_t *value);

static struct bytes unfenced(struct bytes text)
{
	struct bytes whole = text;
	size_t n = strlen(FENCE);

	while (whole.n && isspace((unsigned char)whole.at[whole.n - 1]))
		whole.n--;
	while (whole.n && isspace((unsigned char)*whole.at))
		whole = (struct bytes){whole.at + 1, whole.n - 1};
	if (whole.n < 2 * n || memcmp(whole.at, FENCE, n) != 0 || memcmp(whole.at + whole.n - n, FENCE, n) != 0)
		return text;

	struct bytes inner = {whole.at + n, whole.n - 2 * n};

	return inner.n > 4 && strncasecmp(inner.at, "json", 4) == 0 ? (struct bytes){inner.at + 4, inner.n - 4} : inner;
}

/* As json_parse, but a string may hold a raw line end or tab. What is cut short is never completed. */
static json_t *parse(struct bytes text, struct err *err)
{
	OWNED(buf) struct buf strict = {0};
	struct bytes body = unfenced(text);
	json_t *json = json_parse(body, err);
	bool quoted = false, escaped = false;

	for (size_t i = 0; !json && i < body.n; i++) {
		char c = body.at[i];

		if (quoted && !escaped && (c == '\n' || c == '\r' || c == '\t'))
			buf_printf(&strict, "\\u%04x", (unsigned)c);
		else
			buf_add(&strict, &c, 1);
		quoted ^= c == '"' && !escaped;
		escaped = c == '\\' && !escaped;
	}
	return json ?: json_parse(buf_bytes(&strict), err);
}

static bool spells(const json_t *value, const char *word)
{
	return json_is_string(value) && json_string_length(value) == strlen(word) &&
	       strcasecmp(json_string_value(value), word) == 0;
}

/* What a string holds as JSON, unless that is only another string. */
static json_t *decoded(struct mender *mender, json_t *value)
{
	OWNED(json) json_t *inner = json_incref(value);

	if (spells(value, "true") || spells(value, "false"))
		return json_boolean(spells(value, "true"));
	for (int i = 0; i < MAX_ENCODINGS && json_is_string(inner); i++) {
		OWNED(json) json_t *outer = inner;

		mender->trial.work += (int64_t)(json_string_length(outer) / 64);
		inner = parse((struct bytes){json_string_value(outer), json_string_length(outer)}, IGNORED);
	}
	return json_is_string(value) && !json_is_string(inner) ? json_incref(inner) : NULL;
}

static json_t *unwrapped(struct mender *mender, json_t *value)
{
	struct strs wrappers = WRAPPERS;

	FOR_EACH (name, wrappers) {
		json_t *inner = json_object_size(value) == 1 ? json_object_get(value, *name) : NULL;
		OWNED(json) json_t *object = inner ? decoded(mender, inner) ?: json_incref(inner) : NULL;

		if (json_is_object(object))
			return json_incref(object);
	}
	return NULL;
}

/* "a b" and "a,b" may be one item or two, and "none" is hardly an item. */
static bool is_one_item(const json_t *value)
{
	const char *text = json_string_value(value);

	if (!text)
		return json_is_number(value) || json_is_object(value);
	return *text && !strpbrk(text, SPACE ",;[{") && !spells(value, "none") && !spells(value, "null") &&
	       !spells(value, "true") && !spells(value, "false");
}

static bool is_blank(const json_t *value)
{
	return spells(value, "") || spells(value, "none") || (json_is_array(value) && !json_array_size(value));
}

/* Takes the reference. */
static void offer(struct mender *mender, struct choice *choice, const json_t *schema, json_t *reading)
{
	UNUSED OWNED(json) json_t *owned = reading;

	if (!reading || !schema_fits(&mender->trial, schema, reading))
		return;
	if (choice->first)
		choice->ambiguous |= !json_equal(choice->first, reading);
	else
		choice->first = json_incref(reading);
}

static json_t *chosen(struct choice *choice, json_t *otherwise)
{
	OWNED(json) json_t *first = choice->first;

	return json_incref(first && !choice->ambiguous ? first : otherwise);
}

/* Only a member becomes a list of one: among items, [1, 2] could be [[1], [2]] or [[1, 2]]. */
static json_t *mend_member(struct mender *mender, const json_t *schema, json_t *value)
{
	OWNED(json) json_t *mended = mend(mender, schema, value);
	OWNED(json) json_t *list = is_one_item(value) ? json_pack("[O]", value) : NULL;
	struct choice choice = {0};

	if (schema_fits(&mender->trial, schema, mended))
		return json_incref(mended);
	if (list)
		offer(mender, &choice, schema, mend(mender, schema, list));
	if (json_array_size(value) == 1)
		offer(mender, &choice, schema, json_incref(json_array_get(value, 0)));
	return chosen(&choice, mended);
}

static const char *own_name(const json_t *properties, const json_t *given, const json_t *taken, const char *name)
{
	for (size_t i = 0; i < countof(habits) && !json_object_get(properties, name); i++)
		if (str_eq(habits[i][0], name) && json_object_get(properties, habits[i][1]) &&
		    !json_object_get(given, habits[i][1]) && !json_object_get(taken, habits[i][1]))
			return habits[i][1];
	return name;
}

static json_t *mend_members(struct mender *mender, const json_t *schema, json_t *object)
{
	const json_t *properties = json_object_get(schema, "properties");
	const json_t *others = json_object_get(schema, "patternProperties")
	                               ? json_true()
	                               : json_object_get(schema, "additionalProperties");
	bool built_in = mender->trial.objects == SCHEMA_CLOSED;
	bool closed = json_is_false(others) || (!others && properties && built_in);
	json_t *mended = json_object();

	EACH_MEMBER (given, value, object) {
		const char *name = built_in ? own_name(properties, object, mended, given) : given;
		const json_t *own = json_object_get(properties, name);

		mender->trial.work += 1 + (int64_t)json_array_size(json_object_get(schema, "required"));
		if (!own && closed && json_is_string(value) && strs_has(REMARKS, name))
			continue;
		if (own && mender->trial.work <= SCHEMA_MAX_WORK &&
		    (spells(value, "null") || (built_in && is_blank(value))) && !schema_requires(schema, name) &&
		    !schema_fits(&mender->trial, own, value))
			json_object_set_new(mended, name, json_null());
		else
			json_object_set_new(mended, name, mend_member(mender, own ?: others, value));
	}
	return mended;
}

static json_t *mend_items(struct mender *mender, const json_t *schema, json_t *array)
{
	const json_t *rest = json_object_get(schema, "items"), *first = json_object_get(schema, "prefixItems");
	json_t *mended = json_array();

	if (json_is_array(rest)) {
		first = rest;
		rest = json_object_get(schema, "additionalItems");
	}
	mender->trial.work += (int64_t)json_array_size(array);
	EACH_ITEM (item, array)
		json_array_append_new(mended, mend(mender, json_array_get(first, item_index) ?: rest, item));
	return mended;
}

static json_t *mend_forms(struct mender *mender, const json_t *forms, json_t *value)
{
	struct choice choice = {0};

	EACH_ITEM (form, forms)
		if (schema_fits(&mender->trial, form, value) || mender->trial.work > SCHEMA_MAX_WORK)
			return json_incref(value);
	EACH_ITEM (form, forms)
		offer(mender, &choice, form, mend(mender, form, value));
	return chosen(&choice, value);
}

static void replace(json_t **value, json_t *next)
{
	json_decref(*value);
	*value = next;
}

/* The value as what it is, with what it holds mended. */
static json_t *mend_inside(struct mender *mender, const json_t *schema, json_t *value)
{
	const char *reference = json_text_at(schema, "$ref");
	json_t *mended = json_is_object(value)  ? mend_members(mender, schema, value)
	                 : json_is_array(value) ? mend_items(mender, schema, value)
	                                        : json_incref(value);

	mender->trial.work += (int64_t)(bytes_of(reference).n / 16 + json_array_size(json_object_get(schema, "allOf")));
	replace(&mended, mend(mender, schema_resolve(mender->trial.root, reference), mended));
	EACH_ITEM (part, json_object_get(schema, "allOf"))
		replace(&mended, mend(mender, part, mended));
	replace(&mended, mend_forms(mender, json_object_get(schema, "anyOf"), mended));
	replace(&mended, mend_forms(mender, json_object_get(schema, "oneOf"), mended));
	return mended;
}

/* A fraction does not become a string, since 1.10 has by now lost its last digit. */
static void offer_scalars(struct mender *mender, struct choice *choice, const json_t *schema, const json_t *value)
{
	json_int_t number = json_integer_value(value);

	if (json_is_integer(value))
		offer(mender, choice, schema, json_sprintf("%" JSON_INTEGER_FORMAT, number));
	if (json_is_integer(value) && (number == 0 || number == 1))
		offer(mender, choice, schema, json_boolean(number));
	mender->trial.work += (int64_t)json_array_size(json_object_get(schema, "enum"));
	EACH_ITEM (option, json_object_get(schema, "enum"))
		if (json_is_string(option) && spells(value, json_string_value(option)))
			offer(mender, choice, schema, json_incref(option));
}

/* If nothing fits, it gives the nearest, so that the complaint is of the faults that are left. */
static json_t *mend(struct mender *mender, const json_t *schema, json_t *value)
{
	struct choice choice = {0};

	if (!json_is_object(schema) || schema_fits(&mender->trial, schema, value) ||
	    mender->trial.work > SCHEMA_MAX_WORK || mender->depth >= SCHEMA_MAX_DEPTH)
		return json_incref(value);
	mender->depth++;

	OWNED(json) json_t *same = mend_inside(mender, schema, value);
	OWNED(json) json_t *held = decoded(mender, value) ?: mender->depth == 1 ? unwrapped(mender, value) : NULL;
	OWNED(json) json_t *other = held ? mend_inside(mender, schema, held) : NULL;

	offer(mender, &choice, schema, json_incref(same));
	offer(mender, &choice, schema, json_incref(other));
	offer_scalars(mender, &choice, schema, value);
	mender->depth--;

	bool is_nearer = !choice.first && json_is_string(value) && (json_is_object(other) || json_is_array(other));

	return chosen(&choice, is_nearer ? other : choice.ambiguous ? value : same);
}

json_t *mend_arguments(const json_t *schema, struct bytes text, enum schema_objects objects, struct err *err)
{
	struct mender mender = {.trial = {schema, objects}};
	OWNED(json) json_t *given = parse(text, err);
	OWNED(json) json_t *mended = given ? mend(&mender, schema, given) : NULL;

	return json_incref(mender.trial.work > SCHEMA_MAX_WORK ? given : mended);
}
