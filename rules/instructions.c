#include "rules/instructions.h"

#include <inttypes.h>

#include "rules/lists.h"

extern const char rules_data_instructions_txt[];

struct strs instruction_names(struct arena *arena)
{
	return list_entries(rules_data_instructions_txt, (struct strs){0}, arena);
}

const char *instructions_warning(const struct changes *changes, struct arena *arena)
{
	OWNED(buf) struct buf changed = {0};

	if (!changes->instructions)
		return NULL;

	struct strs names = instruction_names(arena);

	for (size_t i = 0; i < names.n; i++)
		if (changes->instructions & (INT64_C(1) << i))
			buf_printf(&changed, "%s%s", changed.n ? ", " : "", names.at[i]);
	return arena_format(arena,
	                    "instructions that later sessions obey were changed (%s); see `waldo diff %" PRId64 "`",
	                    buf_text(&changed), changes->step);
}
