/* A skill's front matter, and the same bytes as a glob. */
#include "confined/tool/front_matter.h"
#include "confined/tool/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(mem) char *text = memcpy(xalloc(size + 1), data, size);
	const char *description = front_matter_get(text, "description", &arena);
	struct err err;
	OWNED(pattern) struct pattern *glob = pattern_glob(text, &err);

	if (description && strchr(description, '\n'))
		die("a description has two lines");
	if (glob && !strpbrk(text, "*?[{\\/") && pattern_match(glob, bytes_of(text), NULL) == MATCH_NONE)
		die("a plain name does not match itself");
	return 0;
}
