#include "cli/commands/mcp_edit.h"

#include "common/text.h"
#include "rules/servers.h"

#define SPACE " \t\r\n"

/* A text, and what it says. `blanked` has each thing in the same place. */
struct draft {
	struct arena arena;
	struct buf text, blanked;
	json_t *file;
	struct server_list list;
};

/* Offsets: of a member's name, of its value, and past that. */
struct span {
	const char *name;
	size_t start, value, end;
};

struct object {
	struct span *at;
	size_t n;
	size_t open, close; /* its braces */
};

static void draft_release(struct draft *draft)
{
	arena_release(&draft->arena);
	buf_release(&draft->text);
	buf_release(&draft->blanked);
	json_release(&draft->file);
}

static void blank(struct draft *draft)
{
	buf_release(&draft->blanked);
	json_blank_extras(buf_bytes(&draft->text), &draft->blanked);
}

static bool draft_read(struct draft *draft, struct bytes text, struct err *err)
{
	buf_add(&draft->text, text.at, text.n);
	blank(draft);
	return (draft->file = json_parse_blanked(&draft->blanked, err)) &&
	       servers_find(draft->file, &draft->arena, &draft->list, err);
}

static void splice(struct draft *draft, size_t from, size_t to, const char *with)
{
	struct buf text = {0};

	buf_add(&text, buf_text(&draft->text), from);
	buf_printf(&text, "%s%s", with, buf_text(&draft->text) + to);
	buf_release(&draft->text);
	draft->text = text;
}

static size_t past(const struct draft *draft, size_t at, const char *these)
{
	return at + strspn(buf_text(&draft->blanked) + at, these);
}

/* The library says where the value that starts here ends. */
static size_t past_value(struct draft *draft, size_t at, const char **text)
{
	json_error_t read;
	OWNED(json)
	json_t *value = xchecked(json_loadb(draft->blanked.at + at, draft->blanked.n - at,
	                                    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &read));

	if (text)
		*text = arena_text(&draft->arena, json_string_value(value));
	return at + (size_t)read.position;
}

static struct object object_at(struct draft *draft, size_t open)
{
	struct object object = {.open = open};
	size_t at = open + 1;

	while (draft->blanked.at[at = past(draft, at, SPACE ",")] != '}') {
		struct span *span = LIST_PUSH(&draft->arena, object);

		span->start = at;
		span->value = past(draft, past_value(draft, at, &span->name), SPACE ":");
		at = span->end = past_value(draft, span->value, NULL);
	}
	object.close = at;
	return object;
}

static const struct span *span_named(const struct object *object, const char *name)
{
	FOR_EACH (span, *object)
		if (str_eq(span->name, name))
			return span;
	return NULL;
}

/* Each member on the path must exist. */
static struct object object_of(struct draft *draft, struct strs path)
{
	blank(draft);

	struct object object = object_at(draft, past(draft, 0, SPACE));

	FOR_EACH (name, path)
		object = object_at(draft, span_named(&object, *name)->value);
	return object;
}

/* Where the comma after a member is, be it a trailing one; or 0. */
static size_t comma_after(const struct draft *draft, const struct object *object, const struct span *span)
{
	OWNED(buf) struct buf gap = {0};
	size_t next = span + 1 < object->at + object->n ? span[1].start : object->close;

	json_blank_extras((struct bytes){draft->text.at + span->end, next - span->end}, &gap);
	return strchr(buf_text(&gap), ',') ? span->end + strcspn(gap.at, ",") : 0;
}

static size_t back_over(const struct draft *draft, size_t at, const char *these)
{
	while (at && strchr(these, draft->text.at[at - 1]))
		at--;
	return at;
}

/* Of the line that has this offset. */
static const char *indent_at(struct draft *draft, size_t at)
{
	while (at && !strchr("\r\n", draft->text.at[at - 1]))
		at--;
	return arena_copy(&draft->arena, draft->text.at + at, strspn(draft->text.at + at, " \t"));
}

static const char *line_end(const struct draft *draft)
{
	return strstr(buf_text(&draft->text), "\r\n") ? "\r\n" : "\n";
}

static void append_member(struct draft *draft, struct strs path, const char *name, const json_t *value)
{
	OWNED(buf) struct buf added = {0};
	OWNED(json) json_t *key = json_of_text(name);
	OWNED(mem) char *written = xchecked(json_dumps(value, JSON_INDENT(2)));
	struct object object = object_of(draft, path);
	const struct span *last = object.n ? &object.at[object.n - 1] : NULL;
	const char *outer = indent_at(draft, object.open), *inner = last ? indent_at(draft, last->start) : outer;
	struct strs lines = strs_split(written, "\n", &draft->arena);
	size_t end = back_over(draft, object.close, SPACE);
	bool needs_comma = last && !comma_after(draft, &object, last);

	inner = str_eq(inner, outer) ? arena_format(&draft->arena, "%s  ", outer) : inner;

	const char *new_line = arena_format(&draft->arena, "%s%s", line_end(draft), inner);

	buf_puts(&added, new_line);
	json_append(&added, key);
	buf_printf(&added, ": %s", strs_join(lines, new_line, &draft->arena));
	if (!memchr(draft->text.at + end, '\n', object.close - end))
		buf_printf(&added, "%s%s", line_end(draft), outer);
	splice(draft, end, end, added.at);
	if (needs_comma)
		splice(draft, last->end, last->end, ",");
}

static void remove_member(struct draft *draft, struct strs path, const char *name)
{
	struct object object = object_of(draft, path);
	const struct span *span = span_named(&object, name);
	size_t after = comma_after(draft, &object, span), from = back_over(draft, span->start, " \t");
	size_t before = after || span == object.at ? 0 : comma_after(draft, &object, span - 1);

	if (after)
		splice(draft, after, after + 1, "");

	size_t to = span->end + strspn(draft->text.at + span->end, " \t\r");

	if (from && draft->text.at[from - 1] == '\n' && draft->text.at[to] == '\n')
		splice(draft, from, to + 1, "");
	else
		splice(draft, span->start, span->end, "");
	if (before)
		splice(draft, before, before + 1, "");
}

static const struct listed_server *server_named(const struct draft *draft, const char *name)
{
	FOR_EACH (server, draft->list)
		if (str_eq(server->written, name) || str_eq(server->name, name))
			return server;
	return NULL;
}

static bool keep(const struct draft *draft, struct buf *text)
{
	buf_release(text);
	buf_add(text, buf_text(&draft->text), draft->text.n);
	return true;
}

static bool refuse_taken(const struct listed_server *server, struct err *err)
{
	return err_set(err, ERR_CONFLICT, "\"%s\" is listed already; remove it first, or choose another name",
	               server->written);
}

bool servers_add(struct buf *text, const char *name, const json_t *entry, struct err *err)
{
	OWNED(draft) struct draft draft = {0}, edited = {0};
	OWNED(json) json_t *empty = json_object();

	if (!draft_read(&draft, buf_bytes(text), err))
		return false;
	if (server_named(&draft, name))
		return refuse_taken(server_named(&draft, name), err);
	if (past(&draft, 0, SPACE) == draft.text.n)
		buf_printf(&draft.text, "%s{}%s", bytes_less_bom(buf_bytes(text)).n ? line_end(&draft) : "",
		           line_end(&draft));
	if (draft.list.group.n && !json_object_get(draft.file, draft.list.group.at[0]))
		append_member(&draft, (struct strs){0}, draft.list.group.at[0], empty);
	append_member(&draft, draft.list.group, name, entry);
	if (!draft_read(&edited, buf_bytes(&draft.text), err))
		return false;
	FOR_EACH (server, draft.list) {
		const struct listed_server *same = server_named(&edited, server->written);

		if (!same || !str_eq(same->name, server->name))
			return refuse_taken(server, err);
	}
	if (edited.text.n > SERVERS_FILE_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "the file would be over 256 KiB");
	return keep(&edited, text);
}

bool servers_remove(struct buf *text, const char *name, struct err *err)
{
	OWNED(draft) struct draft draft = {0};

	if (!draft_read(&draft, buf_bytes(text), err))
		return false;

	const struct listed_server *server = server_named(&draft, name);

	if (!server)
		return err_set(err, ERR_NOT_FOUND, "there is no server \"%s\" in it; `waldo mcp list` names them",
		               name);
	remove_member(&draft, server->group, server->written);
	return keep(&draft, text);
}

const char *servers_identifier(struct bytes text, const char *name, struct arena *arena)
{
	OWNED(draft) struct draft draft = {0};
	const struct listed_server *server = draft_read(&draft, text, IGNORED) ? server_named(&draft, name) : NULL;

	return server ? arena_text(arena, server->name) : NULL;
}
