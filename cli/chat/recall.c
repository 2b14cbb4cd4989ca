#include "cli/chat/recall.h"

#include "cli/terminal/layout.h"
#include "common/json.h"
#include "common/os/file.h"
#include "common/store/notices.h"

#define HEADER_START "{\"version\":"
#define HEADER HEADER_START "1}"
#define KEPT 1000
#define PROMPT_MAX_BYTES (8 * KIB)
#define FILE_MAX_BYTES (128 * MIB)

static void add_line(struct buf *out, const char *prompt)
{
	OWNED(json) json_t *json = json_of_text(prompt);
	OWNED(mem) char *line = xchecked(json_dumps(json, JSON_ENCODE_ANY));

	buf_printf(out, "%s\n", line);
}

static void rewrite(const struct recall *recall)
{
	OWNED(buf) struct buf text = {0};
	struct err goes_unsaved;

	buf_puts(&text, HEADER "\n");
	for (size_t i = recall->prompts.n > KEPT ? recall->prompts.n - KEPT : 0; i < recall->prompts.n; i++)
		add_line(&text, recall->prompts.at[i]);
	file_replace_unsynced(recall->path, buf_bytes(&text), &goes_unsaved);
}

static bool is_from_later_release(const char *text)
{
	return str_starts(text, HEADER_START) && strtol(text + strlen(HEADER_START), NULL, 10) > 1;
}

static void set_aside(struct recall *recall)
{
	const char *aside = damaged_path(recall->path, &recall->arena);
	const char *folder =
	        arena_copy(&recall->arena, recall->path, (size_t)(strrchr(recall->path, '/') - recall->path));
	struct err stays;

	if (!file_rename(recall->path, aside, &stays))
		return;
	notices_leave(folder, "%s was damaged. It is kept as %s, and the prompts that could be read are carried over",
	              recall->path, aside);
	rewrite(recall);
}

void recall_load(struct recall *recall, const char *path)
{
	OWNED(buf) struct buf text = {0};
	struct err err;

	if (file_read(path, FILE_MAX_BYTES, &text, &err) ? is_from_later_release(buf_text(&text))
	                                                 : err.code != ERR_NOT_FOUND)
		return;
	recall->path = arena_text(&recall->arena, path);
	for (struct bytes rest = buf_bytes(&text); rest.n;) {
		struct bytes line = layout_take_line(&rest);
		OWNED(json) json_t *json = json_loadb(line.at, line.n, JSON_DECODE_ANY, NULL);

		if (json_is_string(json))
			strs_add(&recall->arena, &recall->prompts, arena_text(&recall->arena, json_string_value(json)));
	}
	if (text.n && !str_starts(text.at, HEADER))
		set_aside(recall);
	else if (!text.n || recall->prompts.n > KEPT + KEPT / 2)
		rewrite(recall);
}

void recall_add(struct recall *recall, const char *prompt)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(buf) struct buf line = {0};
	struct err goes_unsaved;

	recall->back = 0;
	if (*prompt == ' ' || (recall->prompts.n && str_eq(recall->prompts.at[recall->prompts.n - 1], prompt)))
		return;
	strs_add(&recall->arena, &recall->prompts, arena_text(&recall->arena, prompt));
	add_line(&line, prompt);
	if (recall->path && strlen(prompt) <= PROMPT_MAX_BYTES &&
	    file_open(recall->path, FILE_APPEND, &file, &goes_unsaved))
		handle_write(file, buf_bytes(&line), &goes_unsaved);
}

void recall_key(struct recall *recall, enum key_code code, struct editor *editor)
{
	struct strs prompts = recall->prompts;
	size_t back = code == KEY_DOWN ? recall->back - 1 : recall->back + 1;

	if (!recall->back) {
		buf_truncate(&recall->draft, 0);
		buf_puts(&recall->draft, buf_text(&editor->text));
	}
	while (code == KEY_SEARCH && back <= prompts.n &&
	       !strstr(prompts.at[prompts.n - back], buf_text(&recall->draft)))
		back++;
	if (back > prompts.n)
		return;
	recall->back = back;
	editor_set(editor, back ? prompts.at[prompts.n - back] : buf_text(&recall->draft));
}

void recall_release(struct recall *recall)
{
	arena_release(&recall->arena);
	buf_release(&recall->draft);
}
