/* The conversation's keys, and its live region. */
#include "cli/chat/chat.h"
#include "cli/chat/complete.h"
#include "cli/terminal/layout.h"
#include "common/text.h"

#define ROWS_AROUND_EDITOR 4

/* The first waits for the turn to end in order. A second, should it not, leaves. */
static void stop_turn(struct chat *chat, bool insistent)
{
	chat->leaving |= chat->stopping && insistent;
	chat->stopping = true;
	follow_cancel_turn(&chat->following);
}

void chat_interrupt(void *arg)
{
	struct chat *chat = arg;

	if (chat->view.running)
		stop_turn(chat, false);
	else
		asker_deny(chat->asker);
}

static void on_interrupt_key(struct chat *chat, bool again)
{
	if (chat->view.running) {
		stop_turn(chat, true);
	} else if (chat->editor.text.n) {
		editor_set(&chat->editor, "");
		chat->recall.back = 0;
	} else {
		chat->leaving = again;
		chat->leaving_next = true;
		buf_puts(&chat->hint, "Ctrl-C again, or Ctrl-D, leaves");
	}
}

static void on_enter(struct chat *chat)
{
	struct editor *editor = &chat->editor;
	const char *text = buf_text(&editor->text);
	struct queued **end = &chat->queue;

	if (editor->cursor && text[editor->cursor - 1] == '\\') {
		editor_replace(editor, editor->cursor - 1, bytes_of("\n"));
		return;
	}

	/* What was typed into a question too early must not become a prompt. */
	if (!text[strspn(text, " \t\n")] || asker_busy(chat->asker))
		return;
	while (*end)
		end = &(*end)->next;
	*end = xalloc(sizeof(**end));
	(*end)->text = xstrdup(text);
	recall_add(&chat->recall, text);
	editor_set(editor, "");
}

static void on_tab(struct chat *chat)
{
	OWNED(arena) struct arena arena = {0};

	chat_follow_folder(chat);
	complete(&chat->editor, chat->session.workspace, chat->cli->paths.home, slash_names(&arena), &chat->hint);
}

void chat_key(void *arg, struct key key)
{
	struct chat *chat = arg;
	bool leaving_next = chat->leaving_next;

	buf_truncate(&chat->hint, 0);
	chat->leaving_next = false;
	if (asker_key(chat->asker, key))
		return;
	if (key.code == KEY_INTERRUPT)
		on_interrupt_key(chat, leaving_next);
	else if (key.code == KEY_ESCAPE)
		chat_interrupt(chat);
	else if (key.code == KEY_END_OF_INPUT && !chat->editor.text.n)
		chat->leaving = !chat->view.running && !chat->queue;
	else if (key.code == KEY_ENTER)
		on_enter(chat);
	else if (key.code == KEY_TAB)
		on_tab(chat);
	else if (editor_key(&chat->editor, key))
		return;
	else if (key.code == KEY_UP || key.code == KEY_DOWN || key.code == KEY_SEARCH)
		recall_key(&chat->recall, key.code, &chat->editor);
	else
		buf_puts(&chat->hint, "that is too long to paste; put it in a file, and name it with @");
}

static void paint_dim(const struct chat *chat, const char *text, struct canvas *canvas)
{
	buf_printf(&canvas->lines, "%s%s%s\n", chat->view.palette->dim, text, chat->view.palette->reset);
}

static void paint_turn(struct chat *chat, struct canvas *canvas)
{
	OWNED(buf) struct buf line = {0};

	view_live(&chat->view, clock_ms(), &canvas->lines);
	buf_puts(&canvas->lines, "\n");
	view_activity(&chat->view, clock_ms(), &line);
	buf_puts(&line, chat->stopping ? " · stopping" : " · Esc stops");
	paint_dim(chat, line.at, canvas);
	EACH_LINKED (queued, chat->queue) {
		buf_truncate(&line, 0);
		buf_puts(&line, "  next: ");
		text_visible_line(&line, (struct bytes){queued->text, text_cut(bytes_of(queued->text), KIB)});
		paint_dim(chat, line.at, canvas);
	}
}

static void paint_footer(struct chat *chat, struct canvas *canvas)
{
	OWNED(buf) struct buf text = {0};
	const char *typed = buf_text(&chat->editor.text);
	size_t before = canvas->lines.n;

	if (*typed == '/' && !strpbrk(typed, " \n"))
		slash_describe(&canvas->lines, typed, chat->view.palette);
	if (canvas->lines.n > before)
		return;
	if (chat->hint.n) {
		layout_wrap(&canvas->lines, buf_bytes(&chat->hint), "  ", "  ", canvas->columns);
		return;
	}
	buf_puts(&text, "  /help");
	if (chat->model) {
		buf_puts(&text, " · ");
		text_visible_line(&text, bytes_of(chat->model));
	}
	view_usage(&chat->view, &text);
	paint_dim(chat, text.at, canvas);
}

/* On a short screen the footer gives way, since the console keeps the last lines. */
static void trim_footer(struct canvas *canvas, size_t start, size_t rows)
{
	struct bytes rest = {canvas->lines.at + start, canvas->lines.n - start};

	for (size_t i = 0; i < rows && rest.n; i++)
		layout_take_line(&rest);
	buf_truncate(&canvas->lines, canvas->lines.n - rest.n);
}

void chat_paint(void *arg, struct canvas *canvas)
{
	struct chat *chat = arg;

	chat->view.columns = canvas->columns;
	if (asker_busy(chat->asker)) {
		asker_paint(chat->asker, canvas);
		return;
	}
	if (chat->view.running)
		paint_turn(chat, canvas);
	if (asker_has_postponed(chat->asker))
		buf_printf(&canvas->lines,
		           "\n%sA command waits for your answer. You are asked once you send or clear this.%s",
		           chat->view.palette->yellow, chat->view.palette->reset);
	buf_puts(&canvas->lines, "\n");
	editor_paint(&chat->editor, chat->view.palette->prompt,
	             canvas->rows > 2 * ROWS_AROUND_EDITOR ? canvas->rows - ROWS_AROUND_EDITOR : canvas->rows / 2,
	             canvas);
	canvas->has_cursor = !chat->view.running || chat->editor.text.n;

	size_t footer = canvas->lines.n;

	paint_footer(chat, canvas);
	trim_footer(canvas, footer, canvas->rows / 2);
}
