/* Whether a folder bears one of the signs. */
#include "common/os/file.h"
#include "rules/evidence.h"
#include "rules/lists.h"

#define TAG_NAME "CACHEDIR.TAG"
#define TAG_SIGNATURE "Signature: 8a477f597d28d172789f06886806bc55"
#define TAG_MAX_BYTES (64 * KIB)

bool evidence_spells_out(struct signs signs, const char *name)
{
	FOR_EACH (sign, signs)
		if (str_eq(sign->name, name))
			return !strchr(name, '*');
	return false;
}

bool sign_is_for(const struct sign *sign, const char *name)
{
	return strchr(sign->name, '*') ? glob_matches(sign->name, name) : str_eq(sign->name, name);
}

static bool has_file(const char *folder, const char *name, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};
	const char *path = path_join(folder, name, arena);

	return file_info(path).kind == FILE_REGULAR &&
	       (!str_eq(name, TAG_NAME) ||
	        (file_read(path, TAG_MAX_BYTES, &text, IGNORED) && str_starts(buf_text(&text), TAG_SIGNATURE)));
}

static bool holds_only(const char *folder, struct strs patterns, struct arena *arena)
{
	struct strs names = {0};

	if (!folder_list(folder, arena, &names, IGNORED))
		return false;
	FOR_EACH (name, names)
		if (!globs_match(patterns, *name))
			return false;
	return true;
}

bool evidence_found(struct signs signs, const char *folder)
{
	OWNED(arena) struct arena arena = {0};

	FOR_EACH (sign, signs)
		if ((sign->inside || sign->beside || sign->only.n) && sign_is_for(sign, path_name(folder)) &&
		    (!sign->inside || has_file(folder, sign->inside, &arena)) &&
		    (!sign->beside || has_file(path_parent(folder, &arena), sign->beside, &arena)) &&
		    (!sign->only.n || holds_only(folder, sign->only, &arena)))
			return true;
	return false;
}
