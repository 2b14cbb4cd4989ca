#include "cli/records/hidden.h"

#include "cli/prompt.h"
#include "common/os/encoding.h"
#include "common/os/file.h"

bool hidden_is_typed(void)
{
	return handle_is_terminal(os_stdio(OS_STDIN));
}

const char *hidden_typed(const char *question, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf answer = {0};

	return prompt_hidden(question, &answer, err) ? arena_text(arena, buf_text(&answer)) : NULL;
}

static bool read_piped(size_t max, struct buf *text, struct err *err)
{
	OWNED(buf) struct buf raw = {0};

	if (!handle_read_all(os_stdio(OS_STDIN), 0, (int64_t)max, &raw, err))
		return err_context(err, "stdin");

	encoding_decode_file(buf_bytes(&raw), text);
	return strlen(text->at) == text->n ||
	       err_set(err, ERR_INVALID, "the input has a NUL byte; encode binary data first, with base64 for one");
}

char *hidden_piped(size_t max, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf text = {0};

	if (!read_piped(max, &text, err))
		return NULL;
	while (text.n && strchr("\r\n", text.at[text.n - 1]))
		text.n--;
	return arena_copy(arena, text.at, text.n);
}
