#include "cli/terminal/console.h"

#include "cli/os/terminal.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/palette.h"

#define FRAME_MS 16
#define MAX_UNWRITTEN (64 * KIB)
#define EXIT_TERMINATED 143

#define HIDE_CURSOR "\033[?25l"
#define SHOW_CURSOR "\033[?25h"
#define CLEAR_SCREEN "\033[H\033[2J"
/* From the second column: tmux takes an erase from the top left corner for a clear, and saves the screen. */
#define ERASE_BELOW "\033[K\033[C\033[J\r"

struct console {
	struct loop *loop;
	struct terminal *terminal;
	const struct console_ops *ops;
	void *arg;
	bool dumb; /* it cannot move the cursor, so the live region is one line */

	struct keys keys;
	struct timer *quiet, *frame;
	int64_t drawn_at;
	struct buf unwritten, withheld;
	bool withholding;
	struct buf before_cursor; /* the live region as drawn, up to the cursor */
	size_t dumb_width;
};

void canvas_place_cursor(struct canvas *canvas)
{
	canvas->has_cursor = true;
	canvas->cursor_offset = canvas->lines.n;
}

/* A terminal that has been made narrower has folded these lines anew. */
static size_t rows_above_cursor(struct bytes before_cursor, size_t columns)
{
	size_t rows = 0;

	while (before_cursor.n) {
		const char *end = before_cursor.at + before_cursor.n;
		struct bytes line = layout_take_line(&before_cursor);
		size_t width = layout_width(line);

		rows += line.at + line.n == end ? width / columns : 1 + (width ? (width - 1) / columns : 0);
	}
	return rows;
}

static void erase_region(struct console *console, size_t columns, struct buf *out)
{
	size_t up = rows_above_cursor(buf_bytes(&console->before_cursor), columns);

	if (console->dumb)
		buf_printf(out, "\r%*s\r", (int)console->dumb_width, "");
	else if (up)
		buf_printf(out, HIDE_CURSOR "\r\033[%zuA" ERASE_BELOW, up);
	else
		buf_puts(out, HIDE_CURSOR "\r" ERASE_BELOW);
	buf_truncate(&console->before_cursor, 0);
	console->dumb_width = 0;
}

/* With no cursor to show, it waits at the region's top, which a resize cannot move it from. */
static void draw_region(struct console *console, const struct canvas *canvas, struct buf *out)
{
	struct bytes rest = layout_tail(buf_bytes(&canvas->lines), canvas->rows);
	const char *cursor = canvas->has_cursor ? buf_text(&canvas->lines) + canvas->cursor_offset : rest.at;
	size_t rows_below = 0, column = 0;

	for (bool first = true; rest.n; first = false) {
		struct bytes line = layout_take_line(&rest);

		buf_puts(out, first ? "" : "\n");
		layout_clip(out, line, canvas->columns);
		if (cursor < line.at) {
			rows_below += !first;
		} else if (cursor > line.at + line.n) {
			layout_clip(&console->before_cursor, line, canvas->columns);
			buf_puts(&console->before_cursor, "\n");
		} else {
			column = layout_width((struct bytes){line.at, (size_t)(cursor - line.at)});
			column = column < canvas->columns ? column : canvas->columns;
			buf_printf(&console->before_cursor, "%*s", (int)column, "");
		}
	}
	buf_puts(out, "\r");
	if (rows_below)
		buf_printf(out, "\033[%zuA", rows_below);
	if (column)
		buf_printf(out, "\033[%zuC", column);
	buf_puts(out, canvas->has_cursor ? SHOW_CURSOR : "");
}

static void draw_cursor_line(struct console *console, const struct canvas *canvas, struct buf *out)
{
	const char *text = buf_text(&canvas->lines), *cursor = text + canvas->cursor_offset, *start = cursor;
	size_t before = out->n;

	if (!canvas->has_cursor)
		return;
	while (start > text && start[-1] != '\n')
		start--;
	layout_clip(out, (struct bytes){start, strcspn(start, "\n")}, canvas->columns);
	console->dumb_width = layout_width((struct bytes){buf_text(out) + before, out->n - before});
	buf_puts(out, "\r");
	layout_clip(out, (struct bytes){start, (size_t)(cursor - start)}, canvas->columns);
}

static void draw(struct console *console, bool with_region)
{
	struct terminal_size size = terminal_size();
	struct canvas canvas = {size.columns > 1 ? size.columns - 1 : 1, size.rows > 1 ? size.rows - 1 : 1};
	OWNED(buf) struct buf out = {0};

	if (with_region)
		console->ops->paint(console->arg, &canvas);
	erase_region(console, size.columns, &out);
	buf_puts(&out, buf_text(&console->unwritten));
	buf_truncate(&console->unwritten, 0);
	if (console->dumb)
		draw_cursor_line(console, &canvas, &out);
	else
		draw_region(console, &canvas, &out);
	terminal_write(console->terminal, buf_bytes(&out));
	buf_release(&canvas.lines);
	console->drawn_at = clock_ms();
}

static void send_control(struct console *console, const char *sequence)
{
	if (!console->dumb)
		terminal_write(console->terminal, bytes_of(sequence));
}

void console_lend(struct console *console)
{
	draw(console, false);
	send_control(console, PLAIN_PASTES SHOW_CURSOR);
	terminal_set_raw(console->terminal, false);
}

void console_reclaim(struct console *console)
{
	terminal_set_raw(console->terminal, true);
	send_control(console, BRACKET_PASTES);
	console_refresh(console);
}

void console_clear(struct console *console)
{
	draw(console, false);
	send_control(console, CLEAR_SCREEN);
	console_refresh(console);
}

static void on_frame(void *arg)
{
	draw(arg, true);
}

void console_refresh(struct console *console)
{
	if (!timer_pending(console->frame))
		timer_set(console->frame, console->drawn_at + FRAME_MS - clock_ms());
}

void console_write(struct console *console, struct bytes lines)
{
	buf_add(console->withholding ? &console->withheld : &console->unwritten, lines.at, lines.n);
	if (console->unwritten.n > MAX_UNWRITTEN)
		draw(console, false);
	console_refresh(console);
}

void console_withhold(struct console *console, bool withholding)
{
	console->withholding = withholding;
	if (withholding)
		return;
	console_write(console, buf_bytes(&console->withheld));
	buf_release(&console->withheld);
}

void console_printf(struct console *console, const char *fmt, ...)
{
	BUF_ADD_FORMATTED(&console->unwritten, fmt);
	console_refresh(console);
}

static void on_key(void *arg, struct key key)
{
	struct console *console = arg;

	if (key.code == KEY_SUSPEND) {
		console_lend(console);
		terminal_suspend(console->terminal);
		console_reclaim(console);
	} else if (key.code == KEY_CLEAR_SCREEN) {
		console_clear(console);
	} else {
		console->ops->key(console->arg, key);
	}
	console_refresh(console);
}

static void on_terminate(void *arg)
{
	console_close(arg);
	_Exit(EXIT_TERMINATED);
}

static void on_resize(void *arg)
{
	if (arg)
		console_refresh(arg);
}

static void on_input(void *arg)
{
	struct console *console = arg;
	char input[4096];
	size_t n = terminal_read(console->terminal, input, sizeof(input));

	if (!n)
		on_terminate(console);
	keys_feed(&console->keys, (struct bytes){input, n});
	timer_set(console->quiet, keys_patience_ms(&console->keys));
}

static void on_quiet(void *arg)
{
	keys_settle(&((struct console *)arg)->keys);
}

/* The rest of a paste stays: without its end, all later keys would count as pasted. */
void console_discard_typing(struct console *console)
{
	if (!console->keys.pasting)
		terminal_discard_input(console->terminal);
}

struct console *console_open(struct loop *loop, const struct console_ops *ops, void *arg, struct err *err)
{
	struct terminal *terminal = terminal_open(err);

	if (!terminal)
		return NULL;

	struct console *console = xalloc(sizeof(*console));

	*console = (struct console){loop, terminal, ops, arg, terminal_is_dumb(), .keys = {on_key, console, true}};
	console->quiet = timer_new(loop, on_quiet, console);
	console->frame = timer_new(loop, on_frame, console);
	terminal_listen(terminal, loop, on_input, console);
	loop_on_signal(loop, OS_TERMINATE, on_terminate, console);
	loop_on_signal(loop, OS_RESIZE, on_resize, console);
	send_control(console, BRACKET_PASTES);
	console_refresh(console);
	return console;
}

void console_close(struct console *console)
{
	if (!console)
		return;
	console_lend(console);
	terminal_release(&console->terminal);
	loop_on_signal(console->loop, OS_TERMINATE, on_terminate, NULL);
	loop_on_signal(console->loop, OS_RESIZE, on_resize, NULL);
	timer_free(console->quiet);
	timer_free(console->frame);
	keys_release(&console->keys);
	buf_release(&console->unwritten);
	buf_release(&console->before_cursor);
	free(console);
}
