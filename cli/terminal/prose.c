#include "cli/terminal/prose.h"

#include "cli/terminal/markdown.h"
#include "common/text.h"

#define BLOCK_MAX_BYTES (16 * KIB) /* a longer block, or line, is laid out in parts */

static void add_gap(struct prose *prose, struct buf *out)
{
	buf_puts(out, prose->wants_gap && prose->begun ? "\n" : "");
	prose->wants_gap = false;
	prose->begun = true;
}

static void flush_block(struct prose *prose, struct buf *out)
{
	if (prose->block.n) {
		add_gap(prose, out);
		markdown_render(out, buf_bytes(&prose->block), prose->palette, prose->columns);
	}
	buf_truncate(&prose->block, 0);
	prose->wants_gap |= prose->after_blank;
}

static bool is_blank(const char *line)
{
	return !line[strspn(line, " \t")];
}

static bool starts_item(const char *line)
{
	size_t digits = strspn(line, "0123456789");

	return line[digits] && strchr(digits ? ".)" : "-*+", line[digits]) && line[digits + 1] == ' ';
}

/* The length of the run of backticks or tildes that starts `text`, if that makes a fence. */
static size_t fence_length(const char *text)
{
	size_t n = strspn(text, *text == '~' ? "~" : "`");

	return n >= 3 && (*text == '~' || !strchr(text + n, '`')) ? n : 0;
}

static void take_code(struct prose *prose, const char *line, struct buf *out)
{
	const char *text = line + strspn(line, " \t");
	bool closes = *text == prose->fence && fence_length(text) >= prose->fence_length &&
	              is_blank(text + fence_length(text)) && (prose->fence_in_block || text - line < 4);

	if (prose->fence_in_block && prose->block.n > BLOCK_MAX_BYTES) {
		flush_block(prose, out);
		prose->fence_in_block = false;
	}
	if (prose->fence_in_block) {
		buf_printf(&prose->block, "%s\n", line);
	} else if (closes) {
		prose->wants_gap = true;
	} else {
		add_gap(prose, out);
		markdown_code_line(out, "", bytes_of(line), prose->palette);
	}
	if (closes)
		prose->fence = '\0';
}

static void take_markdown(struct prose *prose, const char *line, struct buf *out)
{
	const char *text = line + strspn(line, " \t");
	bool at_margin = text == line, opens_fence = fence_length(text) > 0;

	if (!*text) {
		buf_puts(&prose->block, prose->block.n && !prose->after_blank ? "\n" : "");
		prose->after_blank = true;
		return;
	}
	if ((at_margin && (prose->after_blank || opens_fence || starts_item(line))) || !prose->block.n ||
	    prose->block.n > BLOCK_MAX_BYTES)
		flush_block(prose, out);
	prose->after_blank = false;
	if (opens_fence) {
		prose->fence = *text;
		prose->fence_length = fence_length(text);
		prose->fence_in_block = !at_margin;
	}
	if (opens_fence && at_margin)
		prose->wants_gap = true;
	else
		buf_printf(&prose->block, "%s\n", line);
}

static void take_line(struct prose *prose, struct buf *out)
{
	const char *line = buf_text(&prose->line);

	if (!prose->columns)
		buf_printf(out, "%s\n", line);
	else if (prose->fence)
		take_code(prose, line, out);
	else
		take_markdown(prose, line, out);
	buf_truncate(&prose->line, 0);
}

static void take_safe(struct prose *prose, struct bytes text, struct buf *out)
{
	while (text.n) {
		size_t n = text_cut(text, BLOCK_MAX_BYTES - prose->line.n);
		const char *end = memchr(text.at, '\n', n);

		n = end ? (size_t)(end - text.at) : n;
		buf_add(&prose->line, text.at, n);
		text = (struct bytes){text.at + n, text.n - n};
		if (text.n && text.at[0] == '\n')
			text = (struct bytes){text.at + 1, text.n - 1};
		else if (!text.n)
			break;
		take_line(prose, out);
	}
}

void prose_feed(struct prose *prose, struct bytes text, struct buf *out)
{
	OWNED(buf) struct buf safe = {0};

	scrub_feed(&prose->scrub, text, &safe);
	take_safe(prose, buf_bytes(&safe), out);
}

void prose_finish(struct prose *prose, struct buf *out)
{
	OWNED(buf) struct buf safe = {0};

	scrub_finish(&prose->scrub, &safe);
	take_safe(prose, buf_bytes(&safe), out);
	if (prose->line.n)
		take_line(prose, out);
	flush_block(prose, out);
	prose_release(prose);
}

void prose_preview(const struct prose *prose, struct buf *out)
{
	struct prose copy = *prose;

	copy.scrub = (struct scrub){0};
	copy.line = copy.block = (struct buf){0};
	buf_puts(&copy.line, buf_text(&prose->line));
	buf_puts(&copy.block, buf_text(&prose->block));
	prose_finish(&copy, out);
}

void prose_release(struct prose *prose)
{
	buf_release(&prose->line);
	buf_release(&prose->block);
	*prose = (struct prose){prose->palette, prose->columns};
}
