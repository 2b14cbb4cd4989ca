/* Regular expressions and globs, on PCRE2. */
#pragma once

#include "common/err.h"

struct pattern;

struct pattern *pattern_regex(const char *regex, bool ignore_case, struct err *err);

/* For relative paths: * ? [a-z] [!a] {a,b}, and ** for any depth. With no '/', it matches the name
 * in any folder. */
struct pattern *pattern_glob(const char *glob, struct err *err);

/* For OWNED(pattern). */
void pattern_release(struct pattern **pattern);

enum match { MATCH_NONE, MATCH_FOUND, MATCH_TOO_HARD };

/* `start` may be NULL. */
enum match pattern_match(struct pattern *pattern, struct bytes text, size_t *start);
