#include "journal/store/masked.h"

#include "common/os/encoding.h"
#include "common/os/file.h"
#include "common/text.h"

#define FIRST_WORD "hidden"
#define LAST_WORD "secret"
#define GAP_MAX 16

#define READ_MAX_FILES 1000
#define READ_MAX_BYTES MIB

/* The bracket may be spelt %5B, \x5b or \u005b. */
static const char *opening_bracket(const char *start, const char *word)
{
	if (word > start && word[-1] == '[')
		return word - 1;
	return word - start >= 2 && word[-2] == '5' && (word[-1] == 'B' || word[-1] == 'b') ? word - 2 : NULL;
}

const char *masked_next(struct bytes *rest)
{
	for (const char *word; (word = text_find(*rest, bytes_of(FIRST_WORD)));) {
		const char *bracket = opening_bracket(rest->at, word), *past = word + strlen(FIRST_WORD);
		size_t reach = GAP_MAX + strlen(LAST_WORD);

		*rest = (struct bytes){past, rest->n - (size_t)(past - rest->at)};
		if (bracket && text_find((struct bytes){past, rest->n < reach ? rest->n : reach}, bytes_of(LAST_WORD)))
			return bracket;
	}
	return NULL;
}

bool masked_read(const char *path, struct buf *text)
{
	OWNED(buf) struct buf contents = {0};

	if (!file_read(path, MASKED_MAX_BYTES, &contents, IGNORED))
		return false;
	encoding_decode_file(buf_bytes(&contents), text);
	return true;
}

bool masked_in(struct bytes contents)
{
	OWNED(buf) struct buf text = {0};

	if (!charset_is_utf16(encoding_of(contents).charset))
		return masked_next(&contents) != NULL;
	encoding_decode_file(contents, &text);
	return masked_next(&(struct bytes){buf_text(&text), text.n}) != NULL;
}

static bool holds_mask(const char *path)
{
	OWNED(buf) struct buf text = {0};

	return masked_read(path, &text) && masked_next(&(struct bytes){buf_text(&text), text.n});
}

bool masked_suspected(const struct tree *tree)
{
	int64_t files = 0, bytes = 0;

	FOR_EACH (each, tree->nodes) {
		const struct object *object = (*each)->object;
		const struct record *after = object && object->precious && (*each)->parent ? object->after : NULL;

		if (!after || after->flags & RECORD_NO_MASK || (node_is_home(*each) && !object->written) ||
		    strstr(after->path, "/.git/objects/"))
			continue;
		if (after->state.kind == FS_LINK || (after->state.kind == FS_FOLDER && object->first))
			return true;
		if (after->state.kind == FS_FILE && after->state.size <= MASKED_MAX_BYTES &&
		    (++files > READ_MAX_FILES || (bytes += after->state.size) > READ_MAX_BYTES ||
		     holds_mask(after->path)))
			return true;
	}
	return false;
}
