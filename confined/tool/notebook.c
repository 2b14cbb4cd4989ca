#include "confined/tool/notebook.h"

#include <ctype.h>
#include <strings.h>

#include "common/plain.h"
#include "common/text.h"
#include "confined/tool/shown.h"

#define CELL_TYPES STRS("code", "markdown", "raw")
#define TEXT_TYPES \
	STRS("text/plain", "text/markdown", "text/latex", "text/html") /* the first that is there is shown \
	                                                                */
#define BASE64_MARK ";base64,"
#define BASE64_SHOWN 100
#define HEADING_MAX 30
#define CLOAK 0xf8 /* each byte from here up holds an octal digit */

bool notebook_named(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && strcasecmp(dot, ".ipynb") == 0;
}

struct heading notebook_heading(struct bytes line)
{
	line = shown_chomp(line);

	char end[HEADING_MAX + 1] = "";
	size_t n = line.n < HEADING_MAX ? line.n : HEADING_MAX;
	char *start = strrchr(memcpy(end, line.at + line.n - n, n), '[');

	if (!start || !str_starts(start, "[cell"))
		return (struct heading){0};

	char *rest = start + strlen("[cell");
	size_t number = rest[0] == ' ' && isdigit((unsigned char)rest[1]) ? strtoul(rest, &rest, 10) : 0;
	struct strs types = CELL_TYPES;

	FOR_EACH (type, types)
		if (str_starts(rest, ": ") && str_starts(rest + 2, *type) && str_eq(rest + 2 + strlen(*type), "]"))
			return (struct heading){*type, number, line.n - n + (size_t)(start - end)};
	return (struct heading){0};
}

void notebook_cloak(struct bytes text, struct buf *out)
{
	for (struct bytes line; shown_next_line(&text, &line);) {
		struct heading heading = notebook_heading(line);
		size_t end = shown_chomp(line).n, at = heading.type ? heading.start : end;

		buf_add(out, line.at, at);
		for (; at < end; at++)
			buf_printf(out, "%c%c%c", CLOAK | (line.at[at] >> 6), CLOAK | (line.at[at] >> 3),
			           CLOAK | line.at[at]);
		buf_add(out, line.at + end, line.n - end);
	}
}

void notebook_uncloak(struct bytes text, struct buf *out)
{
	for (size_t at = 0; at < text.n; at++) {
		unsigned char byte = (unsigned char)text.at[at];

		if (byte >= CLOAK && text.n - at >= 3) {
			byte = (unsigned char)(byte << 6 | (text.at[at + 1] & 7) << 3 | (text.at[at + 2] & 7));
			at += 2;
		}
		buf_add(out, &byte, 1);
	}
}

/* A text is a string, or a list of its lines. False for anything else. */
static bool add_text(const json_t *text, struct buf *out)
{
	bool sound = json_is_string(text) || json_is_array(text);

	buf_add(out, json_string_value(text), json_string_length(text));
	EACH_ITEM (line, text) {
		sound &= json_is_string(line);
		buf_add(out, json_string_value(line), json_string_length(line));
	}
	return sound;
}

void notebook_source(const json_t *cell, struct buf *out)
{
	add_text(json_object_get(cell, "source"), out);
}

static bool is_sound(const json_t *cell)
{
	OWNED(buf) struct buf source = {0};
	bool sound = strs_has(CELL_TYPES, json_text_at(cell, "cell_type")) &&
	             add_text(json_object_get(cell, "source"), &source);

	for (struct bytes rest = buf_bytes(&source), line; sound && shown_next_line(&rest, &line);)
		sound = !notebook_heading(line).type && !memchr(line.at, NOTEBOOK_GAP, line.n);
	return sound;
}

/* Images are most of a notebook, and parsing them would make grep ten times as slow. A quote after a letter is no part
 * of a string, so each of these is a key. */
static void add_less_images(struct bytes file, struct buf *out)
{
	static const char *const keys[] = {"png\": \"", "jpeg\": \""};

	for (const char *at, *end = file.at + file.n; (at = text_find(file, bytes_of("\"image/")));) {
		const char *data = at + strlen("\"image/"), *rest = data;

		for (size_t i = 0; i < countof(keys) && rest == data; i++) {
			size_t n = strlen(keys[i]);
			const char *quote = (size_t)(end - data) > n && memcmp(data, keys[i], n) == 0
			                            ? memchr(data + n, '"', (size_t)(end - data) - n)
			                            : NULL;

			if (quote && quote[-1] != '\\') {
				data += n;
				rest = quote;
			}
		}
		buf_add(out, file.at, (size_t)(data - file.at));
		file = (struct bytes){rest, (size_t)(end - rest)};
	}
	buf_add(out, file.at, file.n);
}

json_t *notebook_parse(struct bytes file)
{
	OWNED(buf) struct buf text = {0};

	add_less_images(bytes_less_bom(file), &text);

	OWNED(json)
	json_t *notebook = json_loadb(buf_text(&text), text.n, NOTEBOOK_JSON | JSON_REJECT_DUPLICATES, NULL);
	const json_t *cells = json_object_get(notebook, "cells");

	EACH_ITEM (cell, cells)
		if (!is_sound(cell))
			return NULL;
	return json_array_size(cells) && json_number_value(json_object_get(notebook, "nbformat")) == 4
	               ? json_incref(notebook)
	               : NULL;
}

static void add_less_base64(struct bytes text, struct buf *out)
{
	for (const char *mark, *end = text.at + text.n; (mark = text_find(text, bytes_of(BASE64_MARK)));) {
		const char *data = mark + strlen(BASE64_MARK), *rest = data;

		while (rest < end && (isalnum((unsigned char)*rest) || *rest == '+' || *rest == '/' || *rest == '='))
			rest++;
		buf_add(out, text.at, (size_t)((rest - data > BASE64_SHOWN ? data : rest) - text.at));
		if (rest - data > BASE64_SHOWN)
			buf_puts(out, "[left out]");
		text = (struct bytes){rest, (size_t)(end - rest)};
	}
	buf_add(out, text.at, text.n);
}

/* Tracebacks and progress bars are stored as a terminal would get them. */
static void add_printed(const json_t *printed, struct buf *out)
{
	OWNED(buf) struct buf raw = {0}, text = {0};

	add_text(printed, &raw);
	plain_text(buf_bytes(&raw), &text);
	add_less_base64(buf_bytes(&text), out);
	buf_end_line(out);
}

static void add_left_out(const char *what, const char *name, struct buf *out)
{
	buf_printf(out, "[%s", what);
	text_visible_line(out, bytes_of(name));
	buf_puts(out, " is left out]\n");
}

/* One result, in several media types. */
static void add_forms(const json_t *forms, struct buf *out)
{
	struct strs types = TEXT_TYPES;
	const char *shown = NULL;

	FOR_EACH (type, types)
		if (!shown && json_object_get(forms, *type))
			add_printed(json_object_get(forms, shown = *type), out);
	EACH_MEMBER (type, form, forms)
		if (!str_eq(type, shown))
			add_left_out("", type, out);
}

static void add_outputs(const json_t *cell, struct buf *out)
{
	EACH_MEMBER (name, attachment, json_object_get(cell, "attachments"))
		add_left_out("the attachment ", name, out);
	EACH_ITEM (output, json_object_get(cell, "outputs")) {
		const json_t *traceback = json_object_get(output, "traceback");

		buf_puts(out, traceback                                        ? "[error]\n"
		              : str_eq(json_text_at(output, "name"), "stderr") ? "[stderr]\n"
		                                                               : "[output]\n");
		add_printed(json_object_get(output, "text"), out);
		add_forms(json_object_get(output, "data"), out);
		EACH_ITEM (line, traceback)
			add_printed(line, out);
		if (traceback && !json_array_size(traceback))
			add_printed(json_object_get(output, "evalue"), out);
	}
}

static void add_cells(const json_t *notebook, bool editable, struct buf *out)
{
	EACH_ITEM (cell, json_object_get(notebook, "cells")) {
		OWNED(buf) struct buf source = {0}, outputs = {0};

		buf_printf(out, "[cell %zu: %s]\n", cell_index + 1, json_text_at(cell, "cell_type"));
		notebook_source(cell, &source);
		buf_puts(&source, "\n");
		add_outputs(cell, &outputs);
		if (!editable) {
			add_less_base64(buf_bytes(&source), out);
			buf_add(out, outputs.at, outputs.n);
			continue;
		}
		buf_add(out, source.at, source.n);
		for (struct bytes rest = buf_bytes(&outputs), line; shown_next_line(&rest, &line);)
			buf_printf(out, "%c\n", NOTEBOOK_GAP);
	}
}

void notebook_show(const json_t *notebook, struct buf *out)
{
	add_cells(notebook, false, out);
}

void notebook_editable(const json_t *notebook, struct buf *out)
{
	OWNED(buf) struct buf text = {0};

	add_cells(notebook, true, &text);
	notebook_cloak(buf_bytes(&text), out);
}
