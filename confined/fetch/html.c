/* HTML as text that a model can read. The tree is walked without recursion: a page may nest to any depth. */
#include "confined/fetch/html.h"

#include <libxml/HTMLparser.h>

#include "confined/fetch/web.h"

#define INDENT_MAX 8
#define LINK_MAX 2000

enum role { INLINE, SKIPPED, NAVIGATION, LINE, BREAK, BLOCK, LIST, ITEM, CELL, PRE, CODE, LINK, IMAGE, BASE, META };

static const struct tag {
	const char *name;
	enum role role;
	const char *prefix;
} tags[] = {
        {"a", LINK},
        {"article", BLOCK},
        {"aside", BLOCK},
        {"base", BASE},
        {"blockquote", BLOCK, "> "},
        {"br", BREAK},
        {"caption", LINE},
        {"code", CODE},
        {"dd", LINE},
        {"details", BLOCK},
        {"div", LINE},
        {"dl", BLOCK},
        {"dt", LINE},
        {"figcaption", LINE},
        {"figure", BLOCK},
        {"footer", BLOCK},
        {"form", BLOCK},
        {"h1", BLOCK, "# "},
        {"h2", BLOCK, "## "},
        {"h3", BLOCK, "### "},
        {"h4", BLOCK, "#### "},
        {"h5", BLOCK, "##### "},
        {"h6", BLOCK, "###### "},
        {"header", BLOCK},
        {"hr", BLOCK},
        {"iframe", SKIPPED},
        {"img", IMAGE},
        {"li", ITEM},
        {"main", BLOCK},
        {"meta", META},
        {"nav", NAVIGATION},
        {"ol", LIST},
        {"p", BLOCK},
        {"pre", PRE},
        {"script", SKIPPED},
        {"section", BLOCK},
        {"select", SKIPPED},
        {"style", SKIPPED},
        {"summary", LINE},
        {"sup", INLINE, "^"},
        {"svg", SKIPPED},
        {"table", BLOCK},
        {"td", CELL},
        {"template", SKIPPED},
        {"th", CELL},
        {"title", BLOCK, "Title: "},
        {"tr", LINE},
        {"ul", LIST},
};

/* Separators and markers are owed until some text follows, so that empty elements leave nothing. */
struct writer {
	struct buf *out;
	size_t start;
	struct arena arena;
	const char *base;
	bool has_main;

	int newlines;
	bool space;
	struct buf markers;

	int lists, pres;
	const xmlNode *link, *code; /* the outermost that are open */
	const char *target;
	int64_t numbers[INDENT_MAX];
};

static int compare_tag(const void *name, const void *tag)
{
	return strcmp(name, ((const struct tag *)tag)->name);
}

static const struct tag *tag_of(const xmlNode *node)
{
	static const struct tag other = {"", INLINE};
	const struct tag *tag = bsearch(node->name, tags, countof(tags), sizeof *tags, compare_tag);

	return tag ? tag : &other;
}

static bool is_element(const xmlNode *node, const char *name)
{
	return node && node->type == XML_ELEMENT_NODE && str_eq((const char *)node->name, name);
}

/* NULL if it is absent. */
static const char *attribute(const xmlNode *node, const char *name)
{
	for (const xmlAttr *attr = node->properties; attr; attr = attr->next)
		if (str_eq((const char *)attr->name, name))
			return attr->children && attr->children->content ? (const char *)attr->children->content : "";
	return NULL;
}

static void owe_newlines(struct writer *writer, int n)
{
	if (writer->newlines < n)
		writer->newlines = n;
}

static void put(struct writer *writer, struct bytes text)
{
	if (writer->out->n > writer->start) {
		if (writer->newlines)
			buf_add(writer->out, "\n\n", writer->newlines);
		else if (writer->space)
			buf_puts(writer->out, " ");
	}
	buf_puts(writer->out, buf_text(&writer->markers));
	buf_add(writer->out, text.at, text.n);
	buf_truncate(&writer->markers, 0);
	writer->newlines = 0;
	writer->space = false;
}

static void put_words(struct writer *writer, const char *text)
{
	static const char blanks[] = " \t\r\n\f";

	while (*text) {
		size_t blank = strspn(text, blanks), word = strcspn(text + blank, blanks);

		writer->space |= blank > 0;
		if (word)
			put(writer, (struct bytes){text + blank, word});
		text += blank + word;
	}
}

static void put_verbatim(struct writer *writer, const char *text)
{
	if (writer->markers.n)
		text += strspn(text, "\r\n");
	while (*text) {
		size_t n = strcspn(text, "\r");

		put(writer, (struct bytes){text, n});
		text += n + (text[n] == '\r');
	}
}

/* Takes back the marker if no text followed it, and says whether any did. */
static bool had_text(struct writer *writer, const char *marker)
{
	size_t n = strlen(marker);

	if (writer->markers.n < n || !str_eq(writer->markers.at + writer->markers.n - n, marker))
		return true;
	buf_truncate(&writer->markers, writer->markers.n - n);
	return false;
}

static int64_t first_number(const xmlNode *list)
{
	const char *start = attribute(list, "start") ?: "";
	char *end;
	long long number = strtoll(start, &end, 10);

	return end > start && number >= INT32_MIN && number <= INT32_MAX ? number : 1;
}

static void open_item(struct writer *writer, const xmlNode *node)
{
	int depth = writer->lists < 1 ? 0 : writer->lists > INDENT_MAX ? INDENT_MAX - 1 : writer->lists - 1;

	owe_newlines(writer, 1);
	buf_truncate(&writer->markers, 0);
	buf_printf(&writer->markers, "%*s", 2 * depth, "");
	if (is_element(node->parent, "ol"))
		buf_printf(&writer->markers, "%lld. ", (long long)writer->numbers[depth]++);
	else
		buf_puts(&writer->markers, "- ");
}

static const char *link_target(struct writer *writer, const xmlNode *node)
{
	const char *link = attribute(node, "href");

	if (!link || !*(link += strspn(link, " \t\r\n")) || link[0] == '#' || strlen(link) > LINK_MAX)
		return NULL;
	return web_absolute(writer->base, link, &writer->arena);
}

/* <meta http-equiv=refresh content="0; url=next"> is all that a moved page of a static site holds. */
static void put_refresh(struct writer *writer, const xmlNode *node)
{
	const char *link = attribute(node, "content");

	if (!link || !curl_strequal(attribute(node, "http-equiv") ?: "", "refresh") || strlen(link) > LINK_MAX)
		return;
	link += strspn(link, "0123456789.;, ");
	if (curl_strnequal(link, "url=", strlen("url=")))
		link += strlen("url=");
	link += strspn(link, " '\"");
	link = arena_copy(&writer->arena, link, strcspn(link, "'\""));
	if (!*link || !(link = web_absolute(writer->base, link, &writer->arena)))
		return;
	owe_newlines(writer, 2);
	put_words(writer, arena_format(&writer->arena, "Leads on to: %s", link));
	owe_newlines(writer, 2);
}

static void open_inline(struct writer *writer, const xmlNode *node, const struct tag *tag)
{
	enum role role = tag->role;

	if (tag->prefix) {
		buf_puts(&writer->markers, tag->prefix);
	} else if (role == CODE && !writer->code) {
		writer->code = node;
		buf_puts(&writer->markers, "`");
	} else if (role == LINK && !writer->link && (writer->target = link_target(writer, node))) {
		writer->link = node;
		buf_puts(&writer->markers, "[");
	} else if (role == IMAGE && !str_empty(attribute(node, "alt"))) {
		writer->space = true;
		put_words(writer, arena_format(&writer->arena, "(image: %s)", attribute(node, "alt")));
	}
}

static void close_inline(struct writer *writer, const xmlNode *node)
{
	if (node == writer->code) {
		writer->code = NULL;
		if (had_text(writer, "`"))
			buf_puts(writer->out, "`");
	} else if (node == writer->link) {
		writer->link = NULL;
		if (had_text(writer, "["))
			buf_printf(writer->out, "](%s)", writer->target);
	}
}

/* What marks the edge of a block. A block that begins an item or a link stays on that line. */
static void separate(struct writer *writer, enum role role)
{
	bool wide = role == BLOCK || role == NAVIGATION || role == PRE || role == LIST;

	if (writer->markers.n || writer->pres)
		return;
	if (writer->link)
		writer->space = true;
	else if (wide || role == LINE || role == ITEM)
		owe_newlines(writer, wide && !writer->lists ? 2 : 1);
}

static void open_element(struct writer *writer, const xmlNode *node, const struct tag *tag)
{
	if (tag->role == INLINE || tag->role == CODE || tag->role == LINK || tag->role == IMAGE) {
		if (!writer->pres)
			open_inline(writer, node, tag);
		return;
	}
	separate(writer, tag->role);
	if (tag->prefix)
		buf_puts(&writer->markers, tag->prefix);
	if (tag->role == BREAK && writer->pres) {
		put_verbatim(writer, "\n");
	} else if (tag->role == BREAK) {
		owe_newlines(writer, writer->newlines ? 2 : 1);
	} else if (tag->role == PRE && writer->pres++ == 0) {
		buf_puts(&writer->markers, "```\n");
	} else if (tag->role == LIST && writer->lists++ < INDENT_MAX) {
		writer->numbers[writer->lists - 1] = first_number(node);
	} else if (tag->role == ITEM) {
		open_item(writer, node);
	} else if (tag->role == CELL && xmlPreviousElementSibling((xmlNode *)node)) {
		put_words(writer, " | ");
	} else if (tag->role == BASE && link_target(writer, node)) {
		writer->base = link_target(writer, node);
	} else if (tag->role == META) {
		put_refresh(writer, node);
	}
}

static void close_element(struct writer *writer, const xmlNode *node, const struct tag *tag)
{
	close_inline(writer, node);
	if (tag->prefix)
		had_text(writer, tag->prefix);
	if (tag->role == ITEM)
		buf_truncate(&writer->markers, 0);
	else if (tag->role == LIST)
		writer->lists--;
	else if (tag->role == PRE && --writer->pres == 0 && had_text(writer, "```\n"))
		buf_puts(writer->out, writer->out->n && writer->out->at[writer->out->n - 1] == '\n' ? "```" : "\n```");
	if (tag->role != INLINE)
		separate(writer, tag->role);
}

/* Navigation is noise only on a page that says where its content is. */
static bool is_shown(const struct writer *writer, const xmlNode *node)
{
	if (node->type != XML_ELEMENT_NODE)
		return false;

	enum role role = tag_of(node)->role;
	return role != SKIPPED && !(role == NAVIGATION && writer->has_main) && !attribute(node, "hidden");
}

static bool has_main(const xmlNode *node)
{
	while (node && !is_element(node, "main")) {
		if (node->type == XML_ELEMENT_NODE && node->children) {
			node = node->children;
			continue;
		}
		while (node && !node->next)
			node = node->parent;
		node = node ? node->next : NULL;
	}
	return node;
}

/* Closes the node and each parent that it ends, and returns what follows. */
static const xmlNode *leave(struct writer *writer, const xmlNode *node)
{
	for (; node; node = node->parent) {
		if (is_shown(writer, node))
			close_element(writer, node, tag_of(node));
		if (node->next)
			return node->next;
	}
	return NULL;
}

static void walk(struct writer *writer, const xmlNode *node, size_t max)
{
	while (node && writer->out->n <= max) {
		bool shown = is_shown(writer, node);

		if (shown)
			open_element(writer, node, tag_of(node));
		else if (node->type == XML_TEXT_NODE && node->content)
			(writer->pres ? put_verbatim : put_words)(writer, (const char *)node->content);
		node = shown && node->children ? node->children : leave(writer, node);
	}
}

void html_to_text(struct bytes html, const char *url, size_t max, struct buf *out)
{
	/* Without XML_PARSE_HUGE, some releases stop at 256 open elements, which one unclosed tag in a list makes. */
	int options = HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC |
	              HTML_PARSE_COMPACT | XML_PARSE_HUGE;
	xmlDoc *document = htmlReadMemory(html.at, (int)html.n, NULL, "UTF-8", options);

	if (!document)
		return;

	struct writer writer = {.out = out, .start = out->n, .base = url, .has_main = has_main(document->children)};
	walk(&writer, document->children, max);
	buf_release(&writer.markers);
	arena_release(&writer.arena);
	xmlFreeDoc(document);
}
