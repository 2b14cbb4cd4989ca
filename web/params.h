/* From a request's path, query and body to one checked JSON object. Pure. */
#pragma once

#include "common/arena.h"
#include "common/json.h"

#define PARAM_MAX_NUMBER 9007199254740991 /* the last that JavaScript counts exactly */

enum param_type { PARAM_TEXT, PARAM_TEXTS, PARAM_NUMBER, PARAM_FLAG, PARAM_ID };

struct param {
	const char *name;
	enum param_type type;
	bool required;       /* and a text may not be empty */
	int64_t min, max;    /* of a number, a text's bytes or a list; a `max` of 0 is PARAM_MAX_NUMBER */
	const char *choices; /* optional, of a text: "one|two" */
};

#define PARAMS(...) ((const struct param[]){__VA_ARGS__, {0}})

/* Whether `path` fits a pattern such as "/v1/sessions/{session}". If so, its variables are added to
 * `values`, undecoded: no ID or file of ours needs escaping. */
bool path_matches(const char *pattern, const char *path, json_t *values);

/* All four refuse what `params`, which may be NULL, does not name. An empty body is {}. */
json_t *params_from_query(const struct param *params, const char *query, struct err *err);
json_t *params_from_body(const struct param *params, struct bytes body, struct err *err);
bool params_from_path(const struct param *params, json_t *variables, struct err *err); /* in place */
bool params_check(const struct param *params, json_t *values, struct err *err);

/* 0, or false, if it is absent. enum_at takes an enumeration's _name function. */
int enum_at(const json_t *values, const char *name, const char *(*value_name)(int));
int64_t number_at(const json_t *values, const char *name);
bool flag_at(const json_t *values, const char *name);
