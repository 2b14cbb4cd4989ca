/* Writing all of the JSON anew would respell its numbers and escapes. So jansson says where each value ends, and the
 * changed ones are spliced in. */
#include <ctype.h>

#include "common/arena.h"
#include "common/text.h"
#include "confined/tool/notebook.h"
#include "confined/tool/shown.h"

#define IDS_FROM_MINOR 5

/* A value in the file, and the white space before it, or before its key. */
struct span {
	struct bytes lead, value;
};

struct rebuild {
	const json_t *notebook;
	struct {
		struct span *at;
		size_t n;
	} cells;
	bool *used;
	size_t written;
	int indent; /* of one level */
	struct buf *out;
};

static struct bytes take_space(const char **at, const char *end)
{
	const char *start = *at;

	while (*at < end && isspace((unsigned char)**at))
		++*at;
	return (struct bytes){start, (size_t)(*at - start)};
}

/* Passes the bracket, comma or colon at `*at`, the value after it, and the space after that. The text is known to be
 * JSON. */
static struct span take_value(const char **at, const char *end, json_t **value)
{
	json_error_t error;

	++*at;

	struct span span = {take_space(at, end)};

	json_release(value);
	*value = xchecked(
	        json_loadb(*at, (size_t)(end - *at), NOTEBOOK_JSON | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error));
	span.value = (struct bytes){*at, (size_t)error.position};
	*at += error.position;
	take_space(at, end);
	return span;
}

/* The object is known to have it. */
static struct span member_of(struct bytes object, const char *name)
{
	OWNED(json) json_t *key = NULL, *value = NULL;
	const char *at = object.at, *end = object.at + object.n;
	struct span span;

	take_space(&at, end);
	do {
		span.lead = take_value(&at, end, &key).lead;
		span.value = take_value(&at, end, &value).value;
	} while (!str_eq(json_string_value(key), name));
	return span;
}

static void find_cells(struct bytes file, struct rebuild *rebuild, struct arena *arena)
{
	OWNED(json) json_t *cell = NULL;
	struct span list = member_of(bytes_less_bom(file), "cells");

	for (const char *at = list.value.at; *at != ']';)
		*LIST_PUSH(arena, rebuild->cells) = take_value(&at, list.value.at + list.value.n, &cell);

	size_t outer = list.lead.n, inner = rebuild->cells.at[0].lead.n;

	rebuild->indent = inner > outer && inner - outer <= JSON_MAX_INDENT ? (int)(inner - outer) : 0;
	rebuild->used = arena_alloc(arena, rebuild->cells.n * sizeof(*rebuild->used));
}

static void add_json(struct rebuild *rebuild, const json_t *value, struct bytes lead)
{
	OWNED(mem)
	char *text =
	        xchecked(json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS |
	                                           (rebuild->indent ? JSON_INDENT(rebuild->indent) : JSON_COMPACT)));

	for (struct bytes rest = bytes_of(text), line; shown_next_line(&rest, &line);) {
		buf_add(rebuild->out, line.at, line.n - line_is_whole(line));
		buf_add(rebuild->out, lead.at, line_is_whole(line) ? lead.n : 0);
	}
}

static json_t *json_of_lines(struct bytes text)
{
	json_t *lines = json_array();

	for (struct bytes line; shown_next_line(&text, &line);)
		json_array_append_new(lines, json_of_bytes(line));
	return lines;
}

static void add_new_cell(struct rebuild *rebuild, const char *type, struct bytes source)
{
	OWNED(json)
	json_t *cell = json_pack("{ss s{} so}", "cell_type", type, "metadata", "source", json_of_lines(source));
	char id[17];

	random_hex(id, sizeof(id));
	if (json_number_value(json_object_get(rebuild->notebook, "nbformat_minor")) >= IDS_FROM_MINOR)
		json_object_set_new(cell, "id", json_string(id));
	if (str_eq(type, "code"))
		json_object_update_new(cell, json_pack("{sn s[]}", "execution_count", "outputs"));
	add_json(rebuild, cell, rebuild->cells.at[0].lead);
}

static void add_old_cell(struct rebuild *rebuild, const json_t *cell, struct bytes text, struct bytes source)
{
	OWNED(buf) struct buf had = {0};

	notebook_source(cell, &had);
	if (bytes_eq(buf_bytes(&had), source)) {
		buf_add(rebuild->out, text.at, text.n);
		return;
	}

	OWNED(json)
	json_t *value = json_is_string(json_object_get(cell, "source")) ? json_of_bytes(source) : json_of_lines(source);
	struct span old = member_of(text, "source");
	size_t before = (size_t)(old.value.at - text.at);

	buf_add(rebuild->out, text.at, before);
	add_json(rebuild, value, old.lead);
	buf_add(rebuild->out, old.value.at + old.value.n, text.n - before - old.value.n);
}

/* As it was before that cell, if one was. */
static void add_comma(struct rebuild *rebuild, size_t index)
{
	const struct span *cell = &rebuild->cells.at[index];
	const char *from = index ? cell[-1].value.at + cell[-1].value.n : cell->lead.at;

	buf_puts(rebuild->out, index ? "" : ",");
	buf_add(rebuild->out, from, (size_t)(cell->value.at - from));
}

static bool add_cell(struct rebuild *rebuild, struct heading heading, struct bytes source, struct err *err)
{
	size_t index = heading.number - 1;
	const json_t *cell = json_array_get(json_object_get(rebuild->notebook, "cells"), index);

	if (heading.start)
		return err_set(err, ERR_INVALID,
		               "a cell's heading must have a line to itself; end the text before it with a newline");
	if (heading.number && (!cell || rebuild->used[index] || !str_eq(json_text_at(cell, "cell_type"), heading.type)))
		return err_set(
		        err, ERR_INVALID,
		        "a cell keeps its number and type, so [cell %zu: %s] cannot be added; begin a new cell with the line [cell: %s]",
		        heading.number, heading.type, heading.type);
	if (rebuild->written++)
		add_comma(rebuild, cell ? index : 0);
	source = shown_chomp(source);
	if (cell) {
		rebuild->used[index] = true;
		add_old_cell(rebuild, cell, rebuild->cells.at[index].value, source);
	} else {
		add_new_cell(rebuild, heading.type, source);
	}
	return true;
}

/* Appends the lines up to the next heading, and returns that. */
static struct heading take_source(struct bytes *rest, struct buf *source)
{
	buf_truncate(source, 0);
	for (struct bytes line; shown_next_line(rest, &line);) {
		struct heading next = notebook_heading(line);

		if (next.type)
			return next;
		for (size_t i = 0; i < line.n && !(*line.at == NOTEBOOK_GAP && shown_chomp(line).n == 1); i++)
			buf_add(source, line.at + i, line.at[i] != NOTEBOOK_GAP);
	}
	return (struct heading){0};
}

/* notebook_parse has passed over the images. */
static bool is_json(struct bytes text)
{
	OWNED(json) json_t *json = json_loadb(text.at, text.n, NOTEBOOK_JSON, NULL);

	return json;
}

bool notebook_rebuild(struct bytes file, const json_t *notebook, struct bytes edited, struct buf *out, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf source = {0}, text = {0};
	struct rebuild rebuild = {notebook, .out = out};

	notebook_uncloak(edited, &text);
	edited = buf_bytes(&text);

	struct heading heading = take_source(&edited, &source);

	if (source.n)
		return err_set(
		        err, ERR_INVALID,
		        "the first line must be a cell's heading; a new cell's is [cell: code] or [cell: markdown]");
	if (!is_json(bytes_less_bom(file)))
		return err_set(err, ERR_INVALID, "an image in it is not valid JSON; mend that with `shell`");
	find_cells(file, &rebuild, &arena);

	struct bytes last = rebuild.cells.at[rebuild.cells.n - 1].value;

	buf_add(out, file.at, (size_t)(rebuild.cells.at[0].value.at - file.at));
	for (struct heading next; heading.type; heading = next) {
		next = take_source(&edited, &source);
		if (!add_cell(&rebuild, heading, buf_bytes(&source), err))
			return false;
	}
	buf_add(out, last.at + last.n, (size_t)(file.at + file.n - last.at) - last.n);
	return true;
}
