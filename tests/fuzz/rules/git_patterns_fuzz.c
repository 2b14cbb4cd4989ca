/* Ignore patterns. The input is a path and a file, with a '|' between them. A last line `*` has the last word. */
#include "rules/git_patterns.h"
#include "tests/fuzz/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct bytes file = {(const char *)data, size}, part = take_part(&file);
	const char *path = arena_format(&arena, "%.*sx", (int)part.n, part.at);
	struct git_patterns all =
	        git_patterns_parse(bytes_of(arena_format(&arena, "%.*s\n*", (int)file.n, file.at)), &arena);

	git_patterns_match(git_patterns_parse(file, &arena), path, size % 2);
	if (git_patterns_match(all, path, false) != &all.at[all.n - 1])
		die("the last pattern did not win");
	return 0;
}
