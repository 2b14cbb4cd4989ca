#include "cli/terminal/markdown.h"

#include <ctype.h>
#include <md4c.h>

#include "cli/terminal/layout.h"
#include "cli/terminal/table.h"

#define MAX_DEPTH 16 /* deeper nesting is laid out as this deep */
#define RULE_COLUMNS 40

/* A quote, a list or an item. */
struct container {
	const char *first, *rest; /* what it adds to the margin */
	unsigned number;          /* of a list's next item; 0 for bullets */
	bool ordered, tight;
};

/* A span, or a heading. */
struct style {
	const char *colour;
	size_t start; /* of its text, in the block's */
	bool in_word; /* it starts inside a word or a path */
};

struct renderer {
	struct buf *out;
	const struct palette *palette;
	size_t columns;
	struct arena arena;

	struct container containers[MAX_DEPTH];
	size_t depth;
	struct style styles[MAX_DEPTH];
	size_t style_depth;

	struct buf text; /* of the block being read */
	bool in_word;    /* that text ends inside a word or a path */
	bool wants_gap;
	struct strs cells;
};

static size_t capped(size_t depth)
{
	return depth < MAX_DEPTH ? depth : MAX_DEPTH;
}

static struct container *innermost(struct renderer *r)
{
	return &r->containers[r->depth ? capped(r->depth) - 1 : 0];
}

static void push_container(struct renderer *r, struct container container)
{
	if (r->depth++ < MAX_DEPTH)
		*innermost(r) = container;
}

/* An item's marker is used up by its first line. */
static void take_margin(struct renderer *r, struct buf *margin)
{
	for (size_t i = 0; i < capped(r->depth); i++) {
		buf_puts(margin, r->containers[i].first);
		r->containers[i].first = r->containers[i].rest;
	}
}

static void add_gap(struct renderer *r)
{
	buf_puts(r->out, r->wants_gap ? "\n" : "");
	r->wants_gap = false;
}

static void add_wrapped(struct renderer *r, struct bytes text)
{
	OWNED(buf) struct buf first = {0}, rest = {0};

	add_gap(r);
	take_margin(r, &first);
	take_margin(r, &rest);
	layout_wrap(r->out, text, buf_text(&first), buf_text(&rest), r->columns);
}

static void flush_text(struct renderer *r)
{
	if (r->text.n)
		add_wrapped(r, buf_bytes(&r->text));
	buf_truncate(&r->text, 0);
}

void markdown_code_line(struct buf *out, const char *margin, struct bytes line, const struct palette *palette)
{
	buf_printf(out, "%s  %s%.*s%s\n", margin, palette->cyan, (int)line.n, line.at, palette->reset);
}

static void flush_code(struct renderer *r)
{
	add_gap(r);
	for (struct bytes rest = buf_bytes(&r->text); rest.n;) {
		OWNED(buf) struct buf margin = {0};

		take_margin(r, &margin);
		markdown_code_line(r->out, buf_text(&margin), layout_take_line(&rest), r->palette);
	}
	buf_truncate(&r->text, 0);
}

/* A table that is too wide becomes a paragraph for each row. */
static void flush_table(struct renderer *r, size_t count)
{
	OWNED(buf) struct buf table = {0};
	bool fits = true;

	text_table(&table, r->cells, count, r->palette);
	for (struct bytes rest = buf_bytes(&table); rest.n;)
		fits &= layout_width(layout_take_line(&rest)) + 2 * r->depth <= r->columns;
	if (!fits && r->cells.n > count) {
		buf_truncate(&table, 0);
		for (size_t i = count; i < r->cells.n; i++)
			buf_printf(&table, "%s%s%s:%s %s\n", i > count && i % count == 0 ? "\n" : "", r->palette->dim,
			           r->cells.at[i % count], r->palette->reset, r->cells.at[i]);
	}
	add_wrapped(r, buf_bytes(&table));
	r->cells = (struct strs){0};
}

static void push_style(struct renderer *r, const char *colour)
{
	buf_puts(&r->text, colour);
	if (r->style_depth++ < MAX_DEPTH)
		r->styles[r->style_depth - 1] = (struct style){colour, r->text.n, r->in_word};
}

/* md4c may leave a span that it never entered, as for a mark in a link's target. */
static void pop_style(struct renderer *r)
{
	r->style_depth -= r->style_depth > 0;
	buf_puts(&r->text, r->palette->reset);
	for (size_t i = 0; i < capped(r->style_depth); i++)
		buf_puts(&r->text, r->styles[i].colour);
}

static void enter_item(struct renderer *r, const MD_BLOCK_LI_DETAIL *item)
{
	struct container *list = innermost(r);
	const char *marker = list->ordered ? arena_format(&r->arena, "%u. ", list->number++) : "• ";

	if (item->is_task)
		marker = item->task_mark == ' ' ? "☐ " : "☑ ";
	push_container(r, (struct container){marker,
	                                     arena_format(&r->arena, "%*s", (int)layout_width(bytes_of(marker)), ""),
	                                     .tight = list->tight});
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *arg)
{
	struct renderer *r = arg;
	const struct palette *palette = r->palette;

	flush_text(r);
	r->in_word = false;
	if (type == MD_BLOCK_QUOTE) {
		const char *bar = arena_format(&r->arena, "%s│%s ", palette->dim, palette->reset);

		push_container(r, (struct container){bar, bar});
	} else if (type == MD_BLOCK_UL) {
		push_container(r, (struct container){"", "", .tight = ((MD_BLOCK_UL_DETAIL *)detail)->is_tight});
	} else if (type == MD_BLOCK_OL) {
		const MD_BLOCK_OL_DETAIL *list = detail;

		push_container(r, (struct container){"", "", list->start, true, list->is_tight});
	} else if (type == MD_BLOCK_LI) {
		enter_item(r, detail);
	} else if (type == MD_BLOCK_H) {
		push_style(r, palette->bold);
		if (!*palette->bold)
			buf_printf(&r->text, "%.*s ", (int)((MD_BLOCK_H_DETAIL *)detail)->level, "######");
	} else if (type == MD_BLOCK_HR) {
		buf_puts(&r->text, palette->dim);
		for (size_t i = 0; i < RULE_COLUMNS && i < r->columns; i++)
			buf_puts(&r->text, "─");
		buf_puts(&r->text, palette->reset);
	}
	return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *arg)
{
	struct renderer *r = arg;

	switch (type) {
	case MD_BLOCK_TH:
	case MD_BLOCK_TD:
		strs_add(&r->arena, &r->cells, arena_text(&r->arena, buf_text(&r->text)));
		buf_truncate(&r->text, 0);
		return 0;
	case MD_BLOCK_THEAD:
	case MD_BLOCK_TBODY:
	case MD_BLOCK_TR:
		return 0;
	case MD_BLOCK_TABLE:
		flush_table(r, ((MD_BLOCK_TABLE_DETAIL *)detail)->col_count);
		break;
	case MD_BLOCK_CODE:
		flush_code(r);
		break;
	case MD_BLOCK_H:
		pop_style(r);
		break;
	case MD_BLOCK_LI:
		if (!r->text.n && innermost(r)->first != innermost(r)->rest)
			buf_puts(&r->text, "\n");
		break;
	default:
		break;
	}
	flush_text(r);
	r->depth -= type == MD_BLOCK_QUOTE || type == MD_BLOCK_UL || type == MD_BLOCK_OL || type == MD_BLOCK_LI;
	r->wants_gap = !r->depth || !innermost(r)->tight;
	return 0;
}

static const char *span_colour(MD_SPANTYPE type, const struct palette *palette)
{
	switch (type) {
	case MD_SPAN_EM:
		return palette->italic;
	case MD_SPAN_STRONG:
		return palette->bold;
	case MD_SPAN_CODE:
		return palette->cyan;
	case MD_SPAN_DEL:
		return palette->strike;
	case MD_SPAN_U:
		return "";
	default:
		return palette->underline;
	}
}

/* The marks that stay. To Markdown, __init__.py, x**2 + y**2 and *.c,*.h are all emphasis. Underscores come as
 * MD_SPAN_U, a span for each pair. */
static const char *span_marks(MD_SPANTYPE type, const struct renderer *r, const struct style *style)
{
	const char *text = buf_text(&r->text) + style->start;

	switch (type) {
	case MD_SPAN_EM:
		return style->in_word || strspn(text, "./") ? "*" : "";
	case MD_SPAN_STRONG:
		return style->in_word || (*text == '/' && text[strlen(text) - 1] == '/') ? "**" : "";
	case MD_SPAN_CODE:
		return *r->palette->reset ? "" : "`";
	case MD_SPAN_DEL:
		return *r->palette->reset ? "" : "~~";
	case MD_SPAN_U:
		return "_";
	default:
		return "";
	}
}

static int enter_span(MD_SPANTYPE type, UNUSED void *detail, void *arg)
{
	struct renderer *r = arg;

	push_style(r, span_colour(type, r->palette));
	return 0;
}

/* One that is nested too deep to be known counts as empty. */
static struct style innermost_style(const struct renderer *r)
{
	size_t i = r->style_depth - 1;

	return i < MAX_DEPTH && r->styles[i].start <= r->text.n ? r->styles[i] : (struct style){"", r->text.n};
}

/* A link always shows where it leads. */
static int leave_span(MD_SPANTYPE type, void *detail, void *arg)
{
	struct renderer *r = arg;
	const MD_ATTRIBUTE *target = type == MD_SPAN_A     ? &((MD_SPAN_A_DETAIL *)detail)->href
	                             : type == MD_SPAN_IMG ? &((MD_SPAN_IMG_DETAIL *)detail)->src
	                                                   : NULL;
	const char *url = target && target->size ? arena_copy(&r->arena, target->text, target->size) : NULL;
	struct style style = innermost_style(r);
	OWNED(mem) char *text = xstrdup(buf_text(&r->text) + style.start);
	const char *marks = span_marks(type, r, &style);

	buf_truncate(&r->text, style.start);
	buf_printf(&r->text, "%s%s%s", marks, text, marks);
	pop_style(r);
	if (url && !str_eq(text, url))
		buf_printf(&r->text, " (%s)", url);
	return 0;
}

/* Numeric entities stay as they are written: one could name a control. */
static struct bytes decoded(struct bytes entity)
{
	static const char *const entities[][2] = {
	        {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&nbsp;", " "}};

	for (size_t i = 0; i < countof(entities); i++)
		if (bytes_eq(entity, bytes_of(entities[i][0])))
			return bytes_of(entities[i][1]);
	return entity;
}

static int on_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *arg)
{
	struct bytes bytes = type == MD_TEXT_ENTITY ? decoded((struct bytes){text, size}) : (struct bytes){text, size};
	struct renderer *r = arg;

	buf_add(&r->text, bytes.at, bytes.n);
	if (bytes.n)
		r->in_word = isalnum((unsigned char)bytes.at[bytes.n - 1]) || strchr("/.)]", bytes.at[bytes.n - 1]);
	return 0;
}

void markdown_render(struct buf *out, struct bytes text, const struct palette *palette, size_t columns)
{
	static const MD_PARSER parser = {
	        .flags =
	                MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS | MD_FLAG_NOHTML | MD_FLAG_UNDERLINE,
	        .enter_block = enter_block,
	        .leave_block = leave_block,
	        .enter_span = enter_span,
	        .leave_span = leave_span,
	        .text = on_text,
	};
	struct renderer renderer = {out, palette, columns};
	size_t before = out->n;

	if (md_parse(text.at, (MD_SIZE)text.n, &parser, &renderer) != 0 || out->n == before)
		layout_wrap(out, text, "", "", columns);
	buf_release(&renderer.text);
	arena_release(&renderer.arena);
}
