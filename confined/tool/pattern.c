#include "confined/tool/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "common/buf.h"

#define JIT_STACK_LEAST (32 * KIB)
#define JIT_STACK_MOST (8 * MIB)
#define HEAP_MOST_KIB (64 * KIB)

struct pattern {
	pcre2_code *code;
	pcre2_match_data *found;
	pcre2_match_context *context;
	pcre2_jit_stack *stack;
};

struct pattern *pattern_regex(const char *regex, bool ignore_case, struct err *err)
{
	PCRE2_UCHAR reason[256];
	PCRE2_SIZE offset;
	int error;
	pcre2_code *code =
	        pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED,
	                      PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | (ignore_case ? PCRE2_CASELESS : 0),
	                      &error, &offset, NULL);

	if (!code) {
		pcre2_get_error_message(error, reason, sizeof(reason));
		err_set(err, ERR_INVALID, "%s at offset %zu", reason, (size_t)offset);
		return NULL;
	}

	struct pattern *pattern = xalloc(sizeof(*pattern));

	*pattern = (struct pattern){code, xchecked(pcre2_match_data_create(1, NULL)),
	                            xchecked(pcre2_match_context_create(NULL))};
	pcre2_set_heap_limit(pattern->context, HEAP_MOST_KIB);
	if (pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0) {
		pattern->stack = pcre2_jit_stack_create(JIT_STACK_LEAST, JIT_STACK_MOST, NULL);
		pcre2_jit_stack_assign(pattern->context, NULL, pattern->stack);
	}
	return pattern;
}

static void add_literal(struct buf *regex, char c)
{
	buf_printf(regex, ispunct((unsigned char)c) ? "\\%c" : "%c", c);
}

/* Returns the ']' that ends the set, or NULL if `open` starts none. */
static const char *add_set(struct buf *regex, const char *open)
{
	bool negated = open[1] == '!' || open[1] == '^';
	const char *first = open + 1 + negated, *close = *first ? strchr(first + 1, ']') : NULL;

	if (!close)
		return NULL;
	buf_puts(regex, negated ? "[^/" : "[");
	for (const char *at = first; at < close; at++) {
		if (*at == '-' && at > first)
			buf_puts(regex, "-");
		else
			add_literal(regex, *at);
	}
	buf_puts(regex, "]");
	return close;
}

static void translate(const char *glob, struct buf *regex)
{
	size_t braces = 0;

	for (const char *at = glob, *close; *at; at++) {
		if (str_starts(at, "**")) {
			at += strspn(at, "*") - 1;
			buf_puts(regex, at[1] == '/' ? "(?:.*/)?" : ".*");
			at += at[1] == '/';
		} else if (*at == '*' || *at == '?') {
			buf_puts(regex, *at == '*' ? "[^/]*" : "[^/]");
		} else if (*at == '[' && (close = add_set(regex, at))) {
			at = close;
		} else if (*at == '{' && strchr(at, '}')) {
			buf_puts(regex, "(?:");
			braces++;
		} else if (braces && (*at == ',' || *at == '}')) {
			buf_puts(regex, *at == ',' ? "|" : ")");
			braces -= *at == '}';
		} else {
			at += *at == '\\' && at[1];
			add_literal(regex, *at);
		}
	}
}

struct pattern *pattern_glob(const char *glob, struct err *err)
{
	OWNED(buf) struct buf regex = {0};

	buf_puts(&regex, strchr(glob, '/') ? "(?s)^" : "(?s)(?:^|/)");
	translate(glob + (str_starts(glob, "./") ? 2 : 0), &regex);
	buf_puts(&regex, "\\z");

	struct pattern *pattern = pattern_regex(regex.at, false, err);

	if (!pattern)
		err_set(err, ERR_INVALID, "`glob` is malformed; it is like *.c, src/**/*.{ts,tsx} or test_[a-m]?.py");
	return pattern;
}

void pattern_release(struct pattern **pattern)
{
	if (!*pattern)
		return;
	pcre2_jit_stack_free((*pattern)->stack);
	pcre2_match_context_free((*pattern)->context);
	pcre2_match_data_free((*pattern)->found);
	pcre2_code_free((*pattern)->code);
	free(*pattern);
	*pattern = NULL;
}

enum match pattern_match(struct pattern *pattern, struct bytes text, size_t *start)
{
	int result = (pattern->stack ? pcre2_jit_match : pcre2_match)(pattern->code, (PCRE2_SPTR)text.at, text.n, 0, 0,
	                                                              pattern->found, pattern->context);

	if (result < 0)
		return result == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_HARD;
	if (start)
		*start = pcre2_get_ovector_pointer(pattern->found)[0];
	return MATCH_FOUND;
}
