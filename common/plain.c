#include "common/plain.h"

#define RECORD_SEPARATOR '\036'
#define ALIKE_BYTES 3
#define WIDEST 500 /* columns that one sequence moves by */

/* Bells and shifts of character set are among them, and mean nothing in a text. */
static const bool acts[256] = {['\a'] = true,
                               ['\b'] = true,
                               ['\r'] = true,
                               ['\016'] = true,
                               ['\017'] = true,
                               ['\033'] = true,
                               [RECORD_SEPARATOR] = true};

void plain_flush(struct plain *plain, struct buf *out)
{
	buf_add(out, plain->line.at, plain->line.n);
	buf_truncate(&plain->line, 0);
	buf_truncate(&plain->frame, 0);
	plain->cursor = 0;
	plain->sealed = false;
	plain->erased_unlike |= plain->unlike && plain->line_rewrites == 1;
	plain->line_rewrites = 0;
}

static void end_line(struct plain *plain, struct buf *out)
{
	plain_flush(plain, out);
	buf_add(out, "\n", 1);
	plain->has_lines = true;
}

/* As two forms of a progress bar are. */
static bool is_alike(struct bytes a, struct bytes b)
{
	size_t n = a.n < b.n ? a.n : b.n;

	return memcmp(a.at, b.at, n < ALIKE_BYTES ? n : ALIKE_BYTES) == 0 ||
	       (memchr(a.at, '%', a.n) && memchr(b.at, '%', b.n));
}

static void make_way(struct plain *plain, struct bytes text)
{
	if (!plain->cursor && plain->line.n && plain->frame.n) {
		plain->rewrites++;
		if (!plain->line_rewrites++)
			plain->unlike = !is_alike(text, buf_bytes(&plain->line));
	}
	buf_truncate(&plain->line, plain->cursor);
}

static void put(struct plain *plain, struct bytes text, struct buf *out)
{
	make_way(plain, text);
	buf_add(&plain->line, text.at, text.n);
	plain->cursor = plain->line.n;
	if (plain->line.n > PLAIN_LINE_MAX)
		plain_flush(plain, out);
}

/* Text with nothing in it that acts. Only what a terminal would show takes the place of other text: the NUL between CR
 * and LF in UTF-16 does not. */
static void add_run(struct plain *plain, struct bytes run, struct buf *out)
{
	while (run.n && !*run.at && plain->cursor < plain->line.n)
		run = (struct bytes){run.at + 1, run.n - 1};

	size_t lines = run.n;

	while (lines && run.at[lines - 1] != '\n')
		lines--;
	if (lines) {
		if (*run.at != '\n')
			make_way(plain, run);
		plain_flush(plain, out);
		buf_add(out, run.at, lines);
		plain->has_lines = true;
	}
	if (lines < run.n)
		put(plain, (struct bytes){run.at + lines, run.n - lines}, out);
}

static bool continues_character(const struct plain *plain)
{
	return plain->cursor < plain->line.n && (plain->line.at[plain->cursor] & 0xc0) == 0x80;
}

static void move_back(struct plain *plain, unsigned columns)
{
	while (columns && plain->cursor && !plain->sealed) {
		plain->cursor--;
		columns -= !continues_character(plain);
	}
}

static void move_on(struct plain *plain, unsigned columns, struct buf *out)
{
	while (columns && plain->cursor < plain->line.n) {
		plain->cursor++;
		columns -= !continues_character(plain);
	}
	while (columns--)
		put(plain, bytes_of(" "), out);
}

static void move_to_start(struct plain *plain)
{
	if (!plain->cursor || plain->sealed)
		return;
	buf_truncate(&plain->frame, 0);
	buf_add(&plain->frame, plain->line.at, plain->line.n);
	plain->cursor = 0;
}

/* After a change of colour, as from grep and gcc, it only paints the rest of the row. */
static void erase(struct plain *plain)
{
	if (plain->number)
		move_to_start(plain);
	if (plain->number || !plain->coloured)
		buf_truncate(&plain->line, plain->cursor);
}

static void obey(struct plain *plain, char command, struct buf *out)
{
	if (command == 'K' || command == 'J')
		erase(plain);
	else if (command == 'G' && plain->number <= 1)
		move_to_start(plain);
	else if (command == 'D')
		move_back(plain, plain->number == WIDEST ? PLAIN_LINE_MAX : plain->number ?: 1);
	else if (command == 'C')
		move_on(plain, plain->number ?: 1, out);
	else if (command == 'H' && plain->line.n)
		end_line(plain, out);
	plain->coloured = command == 'm';
}

static void follow_sequence(struct plain *plain, char byte, struct buf *out)
{
	bool control = plain->state == ESCAPE_CONTROL;

	plain->state = escape_next(plain->state, (unsigned char)byte);
	if (!control)
		plain->number = 0;
	else if (byte >= '0' && byte <= '9')
		plain->number = plain->number * 10 + (unsigned)(byte - '0');
	else if (plain->state == ESCAPE_NONE)
		obey(plain, byte, out);
	if (plain->number > WIDEST)
		plain->number = WIDEST;
}

static void act(struct plain *plain, char byte, struct buf *out)
{
	if (byte == '\r') {
		move_to_start(plain);
	} else if (byte == '\b') {
		move_back(plain, 1);
	} else if (byte == RECORD_SEPARATOR) {
		plain->cursor = plain->line.n;
		put(plain, (struct bytes){&byte, 1}, out);
		plain->sealed = true;
	}
}

/* A sequence that was cut short ends at a control, and unless it is a string, at a letter that is not ASCII. */
static bool is_in_sequence(const struct plain *plain, unsigned char byte)
{
	if (plain->state == ESCAPE_NONE || byte == '\033')
		return byte == '\033';
	return plain->state == ESCAPE_STRING ? byte >= ' ' || byte == '\a' : byte >= ' ' && byte < 0x80;
}

void plain_add(struct plain *plain, struct bytes bytes, struct buf *out)
{
	for (size_t at = 0, n; at < bytes.n; at += n ?: 1) {
		n = 0;
		if (is_in_sequence(plain, (unsigned char)bytes.at[at])) {
			follow_sequence(plain, bytes.at[at], out);
			continue;
		}
		plain->state = ESCAPE_NONE;
		plain->coloured = false;
		while (at + n < bytes.n && !acts[(unsigned char)bytes.at[at + n]])
			n++;
		if (n)
			add_run(plain, (struct bytes){bytes.at + at, n}, out);
		else
			act(plain, bytes.at[at], out);
	}
}

bool plain_may_have_lost(struct plain *plain, bool ended)
{
	bool lost = plain->erased_unlike || (ended && plain->rewrites && !plain->has_lines);

	plain->erased_unlike = false;
	plain->rewrites *= !ended;
	return lost;
}

void plain_release(struct plain *plain)
{
	buf_release(&plain->line);
	buf_release(&plain->frame);
}

void plain_text(struct bytes text, struct buf *out)
{
	OWNED(plain) struct plain plain = {0};

	plain_add(&plain, text, out);
	plain_flush(&plain, out);
}
