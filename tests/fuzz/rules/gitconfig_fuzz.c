/* Git's settings: what is read can be written and read again unchanged, and judging it is safe. */
#include "rules/gitconfig.h"
#include "rules/guard_git.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf written = {0};
	struct confinement confinement = {.rules = {&(struct rule){"/no-such", ACCESS_WRITE}, 1}};
	OWNED(guarded) struct guarded guarded = {&confinement, &arena, git_file_load};
	struct bytes text = {(const char *)data, n};
	struct git_config first, second;

	for (enum guarded_kind kind = GUARDED_SETTINGS; kind <= GUARDED_DOT_GIT; kind++)
		git_file_harmless(&guarded, kind, text, "/no-such/.git/modules/a/config", NULL);
	if (!git_config_parse(text, &arena, &first))
		return 0;
	git_config_write(first, &written);
	if (!git_config_parse(buf_bytes(&written), &arena, &second) || first.n != second.n)
		abort();
	for (size_t i = 0; i < first.n; i++)
		if (!str_eq(first.at[i].name, second.at[i].name) || !str_eq(first.at[i].value, second.at[i].value))
			abort();
	return 0;
}
