/* Any text as a path, a query, a body, an origin and a header. What is accepted keeps its promises. */
#include "web/guard.h"
#include "web/params.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct param params[] = {
        {"step", PARAM_NUMBER, .min = 1, .max = 1000},
        {"session", PARAM_ID},
        {"force", PARAM_FLAG},
        {"kind", PARAM_TEXT, .choices = "prompt|plan"},
        {0},
};

static void check_values(json_t *accepted)
{
	OWNED(json) json_t *values = accepted;
	const char *kind = json_text_at(values, "kind"), *session = json_text_at(values, "session");
	int64_t step = json_object_get(values, "step") ? number_at(values, "step") : 1;

	if (step < 1 || step > 1000 || (kind && !strs_has(STRS("prompt", "plan"), kind)) ||
	    (session && (!*session || strpbrk(session, "/.\"\r\n"))))
		abort();
}

static void check_origin(const char *text, struct arena *arena)
{
	struct guard guard = {STRS("http://127.0.0.1:7420")};
	struct err err;
	const char *origin = origin_parse(text, arena, &err);

	if (origin && !str_eq(origin, origin_parse(origin, arena, &err)))
		abort();
	if (guard_check_origin(&guard, text, NULL, &err) != str_eq(text, "127.0.0.1:7420"))
		abort();
	if (secret_matches(&guard.token, bearer_of(text)) ||
	    secret_matches(&guard.token, header_item(text, "bearer.", arena)))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(json) json_t *variables = json_object();
	OWNED(mem) char *text = memcpy(xalloc(size + 1), data, size);
	struct err err;

	if (path_matches("/v1/sessions/{session}/messages", text, variables) != (json_object_size(variables) == 1))
		abort();
	check_values(params_from_query(params, text, &err));
	check_values(params_from_body(params, (struct bytes){text, size}, &err));
	check_origin(text, &arena);
	return 0;
}
