#include "web/params.h"

#include <event2/http.h>
#include <inttypes.h>

#include "common/text.h"

#define ID_MAX_LENGTH 64
#define NUMBER_MAX_DIGITS 18

bool path_matches(const char *pattern, const char *path, json_t *values)
{
	OWNED(json) json_t *found = xchecked(json_object());

	while (*pattern) {
		if (*pattern != '{') {
			if (*pattern++ != *path++)
				return false;
			continue;
		}

		size_t name = strcspn(++pattern, "}"), value = strcspn(path, "/");

		if (!value)
			return false;
		json_object_setn_new(found, pattern, name, json_of_bytes((struct bytes){path, value}));
		pattern += name + 1;
		path += value;
	}
	return !*path && json_object_update(values, found) == 0;
}

static const struct param *param_named(const struct param *params, const char *name, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = {0};

	for (; params && params->name; params++) {
		if (str_eq(params->name, name))
			return params;
		strs_add(&arena, &names, params->name);
	}

	const char *meant = strlen(name) <= ID_MAX_LENGTH ? text_closest(name, names) : NULL;

	err_set(err, ERR_INVALID, "there is no parameter \"%.*s\" here%s", ID_MAX_LENGTH, name,
	        meant ? arena_format(&arena, "; did you mean \"%s\"?", meant) : "");
	return NULL;
}

static bool check_text(const struct param *param, const json_t *value, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *text = json_string_value(value);
	size_t n = json_string_length(value);

	if (!text || strlen(text) != n)
		return err_set(err, ERR_INVALID, "%s must be a string with no NUL in it", param->name);
	if (param->max && n > (size_t)param->max)
		return err_set(err, ERR_INVALID, "%s is at most %" PRId64 " bytes; put more in a file", param->name,
		               param->max);
	if (param->choices && !strs_has(strs_split(param->choices, "|", &arena), text))
		return err_set(err, ERR_INVALID, "%s must be one of %s", param->name, param->choices);
	if (param->type == PARAM_ID && (!n || n > ID_MAX_LENGTH || strspn(text, "0123456789abcdef") != n))
		return err_set(err, ERR_INVALID, "%s must be an ID, in lower-case hexadecimal", param->name);
	return n || !param->required || err_set(err, ERR_INVALID, "%s must not be empty", param->name);
}

static bool is_list_of_texts(const json_t *value, int64_t min, int64_t max)
{
	EACH_ITEM (item, value)
		if (!json_is_string(item) || strlen(json_string_value(item)) != json_string_length(item))
			return false;
	return json_is_array(value) && json_array_size(value) >= (size_t)min && json_array_size(value) <= (size_t)max;
}

/* JSON Schema counts 3.0 as an integer too. Up to PARAM_MAX_NUMBER, a double is exact. */
static bool is_whole(const json_t *value, int64_t min, int64_t max)
{
	double number = json_number_value(value);

	return json_is_number(value) && number >= (double)min && number <= (double)max &&
	       number == (double)(int64_t)number;
}

static bool check_value(const struct param *param, const json_t *value, struct err *err)
{
	int64_t max = param->max ? param->max : PARAM_MAX_NUMBER;

	switch (param->type) {
	case PARAM_FLAG:
		return json_is_boolean(value) || err_set(err, ERR_INVALID, "%s must be true or false", param->name);
	case PARAM_TEXTS:
		return is_list_of_texts(value, param->min, max) ||
		       err_set(err, ERR_INVALID, "%s must be a list of %" PRId64 " to %" PRId64 " strings", param->name,
		               param->min, max);
	case PARAM_NUMBER:
		return is_whole(value, param->min, max) ||
		       err_set(err, ERR_INVALID, "%s must be a whole number from %" PRId64 " to %" PRId64, param->name,
		               param->min, max);
	default:
		return check_text(param, value, err);
	}
}

bool params_check(const struct param *params, json_t *values, struct err *err)
{
	if (!json_is_object(values))
		return err_set(err, ERR_INVALID, "expected a JSON object");
	EACH_MEMBER (name, value, values) {
		const struct param *param = param_named(params, name, err);

		if (!param || !check_value(param, value, err))
			return false;
	}
	for (; params && params->name; params++)
		if (params->required && !json_object_get(values, params->name))
			return err_set(err, ERR_INVALID, "%s is missing", params->name);
	return true;
}

json_t *params_from_body(const struct param *params, struct bytes body, struct err *err)
{
	OWNED(json) json_t *values = body.n ? json_parse(body, err) : xchecked(json_object());

	return values && params_check(params, values, err) ? json_incref(values) : NULL;
}

/* With U+FFFD for an escaped NUL, which would otherwise cut the text short. */
static const char *decoded(const char *text, size_t n, struct arena *arena)
{
	OWNED(mem) char *raw = xchecked(evhttp_uridecode(arena_copy(arena, text, n), true, &n));
	OWNED(buf) struct buf valid = {0};

	text_repair(&valid, (struct bytes){raw, n});
	return arena_text(arena, buf_text(&valid));
}

/* What is not of the parameter's type stays a string, for params_check to refuse. */
static json_t *typed(const struct param *param, const char *text)
{
	size_t digits = strspn(text, "0123456789");

	if (param->type == PARAM_NUMBER && digits && digits <= NUMBER_MAX_DIGITS && !text[digits])
		return json_integer(strtoll(text, NULL, 10));
	if (param->type == PARAM_FLAG && (str_eq(text, "true") || str_eq(text, "false")))
		return json_boolean(str_eq(text, "true"));
	return json_of_text(text);
}

bool params_from_path(const struct param *params, json_t *variables, struct err *err)
{
	for (const struct param *param = params; param->name; param++)
		if (json_text_at(variables, param->name))
			json_object_set_new(variables, param->name, typed(param, json_text_at(variables, param->name)));
	return params_check(params, variables, err);
}

json_t *params_from_query(const struct param *params, const char *query, struct err *err)
{
	OWNED(json) json_t *values = xchecked(json_object());
	OWNED(arena) struct arena arena = {0};

	for (; query && *(query += strspn(query, "&")); query += strcspn(query, "&")) {
		size_t name = strcspn(query, "=&");
		const char *value = query + name + (query[name] == '=');
		const struct param *param = param_named(params, decoded(query, name, &arena), err);

		if (!param)
			return NULL;
		if (json_object_get(values, param->name)) {
			err_set(err, ERR_INVALID, "%s is given twice", param->name);
			return NULL;
		}
		json_object_set_new(values, param->name, typed(param, decoded(value, strcspn(value, "&"), &arena)));
	}
	return params_check(params, values, err) ? json_incref(values) : NULL;
}

int enum_at(const json_t *values, const char *name, const char *(*value_name)(int))
{
	for (int value = 0; value_name(value); value++)
		if (str_eq(value_name(value), json_text_at(values, name)))
			return value;
	return 0;
}

int64_t number_at(const json_t *values, const char *name)
{
	return (int64_t)json_number_value(json_object_get(values, name));
}

bool flag_at(const json_t *values, const char *name)
{
	return json_is_true(json_object_get(values, name));
}
