#include "confined/tool/shown.h"

#include "common/os/file.h"
#include "common/text.h"

#define LONGEST_WORD 200

bool source_open(struct lines *source, const char *path, size_t max_line, struct err *err)
{
	*source = (struct lines){NO_HANDLE, max_line};
	return file_open(path, FILE_READ, &source->file, err) && lines_decode(source, err);
}

void source_release(struct lines *source)
{
	handle_release(&source->file);
	lines_release(source);
}

struct bytes shown_chomp(struct bytes line)
{
	if (line_is_whole(line))
		line.n -= line.n > 1 && line.at[line.n - 2] == '\r' ? 2 : 1;
	return line;
}

static bool is_gap(char c)
{
	return c && strchr(" \t\n\"',;<>()", c);
}

size_t shown_start(struct bytes text, size_t offset)
{
	for (size_t n = offset; offset - n < LONGEST_WORD; n--)
		if (!n || is_gap(text.at[n - 1]))
			return n;
	return text_cut(text, offset);
}

size_t shown_cut(struct bytes text, size_t max)
{
	if (text.n <= max)
		return text.n;

	size_t n = shown_start(text, max);

	return n ? n : text_cut(text, max);
}
