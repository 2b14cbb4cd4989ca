#include "cli/terminal/keys.h"

#include "common/text.h"

#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define LONGEST_SEQUENCE 32
#define CTRL_X '\030'
#define QUIET_MS 40
#define HELD_MS 3       /* less than a script takes from one line to the next */
#define FULL_PIECE 1000 /* bytes: a piece of this size may have been cut off anywhere */

/* What terminals send for each key, and the control keys that mean the same. */
static const char *const bindings[][5] = {
        [KEY_ENTER] = {"\r"},
        [KEY_NEWLINE] = {"\n", "\033\r", "\033[13;2u", "\033[27;2;13~"},
        [KEY_TAB] = {"\t"},
        [KEY_ESCAPE] = {"\033"},
        [KEY_INTERRUPT] = {"\003"},
        [KEY_END_OF_INPUT] = {"\004"},
        [KEY_SUSPEND] = {"\032"},
        [KEY_CLEAR_SCREEN] = {"\014"},
        [KEY_SEARCH] = {"\022"},
        [KEY_EDIT] = {"\007", "\030\005"},
        [KEY_OPEN] = {"\017"},
        [KEY_BACKGROUND] = {"\002"},
        [KEY_UP] = {"\033[A", "\033OA", "\020"},
        [KEY_DOWN] = {"\033[B", "\033OB", "\016"},
        [KEY_RIGHT] = {"\033[C", "\033OC", "\006"},
        [KEY_LEFT] = {"\033[D", "\033OD"},
        [KEY_WORD_RIGHT] = {"\033[1;5C", "\033[1;3C", "\033f"},
        [KEY_WORD_LEFT] = {"\033[1;5D", "\033[1;3D", "\033b"},
        [KEY_HOME] = {"\033[H", "\033OH", "\033[1~", "\033[7~", "\001"},
        [KEY_END] = {"\033[F", "\033OF", "\033[4~", "\033[8~", "\005"},
        [KEY_BACKSPACE] = {"\177", "\b"},
        [KEY_DELETE] = {"\033[3~"},
        [KEY_KILL_WORD_LEFT] = {"\027", "\033\177"},
        [KEY_KILL_WORD_RIGHT] = {"\033d"},
        [KEY_KILL_TO_START] = {"\025"},
        [KEY_KILL_TO_END] = {"\013"},
        [KEY_YANK] = {"\031"},
};

static bool spells(struct bytes bytes, const char *text)
{
	return text && bytes_eq(bytes, bytes_of(text));
}

/* These give the length of the first key; 0 if more of it is to come. */

static size_t sequence_length(struct bytes input)
{
	if (input.n < 2)
		return 0;
	if (input.at[1] != '[' && input.at[1] != 'O')
		return input.at[1] == '\033' || input.at[1] == '\003' || (input.at[1] & 0x80) ? 1 : 2;
	for (size_t i = 2; i < input.n; i++) {
		if ((unsigned char)input.at[i] < ' ')
			return i;
		if ((unsigned char)input.at[i] >= '@' || i == LONGEST_SEQUENCE)
			return i + 1;
	}
	return 0;
}

static size_t character_length(struct bytes input)
{
	unsigned char lead = (unsigned char)input.at[0];
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;

	for (size_t i = 1; i < length; i++) {
		if (i == input.n)
			return 0;
		if ((input.at[i] & 0xc0) != 0x80)
			return i;
	}
	return length;
}

static void press(struct keys *keys, struct bytes bytes)
{
	OWNED(buf) struct buf safe = {0};

	for (size_t code = 0; code < countof(bindings); code++)
		for (size_t i = 0; i < countof(bindings[code]); i++)
			if (spells(bytes, bindings[code][i])) {
				keys->pressed(keys->arg, (struct key){(enum key_code)code});
				return;
			}
	keys->pasting = spells(bytes, PASTE_START) ? PASTE_MARKED : PASTE_NONE;
	text_visible(&safe, bytes);
	if (safe.n == bytes.n)
		keys->pressed(keys->arg, (struct key){KEY_TEXT, bytes});
}

static void finish_paste(struct keys *keys)
{
	OWNED(buf) struct buf lines = {0}, safe = {0};
	enum key_code code = keys->paste_too_long ? KEY_PASTE_TOO_LONG : KEY_PASTE;

	for (size_t i = 0; i < keys->paste.n && code == KEY_PASTE; i++)
		if (keys->paste.at[i] != '\r' || keys->paste.at[i + 1] != '\n')
			buf_add(&lines, keys->paste.at[i] == '\r' ? "\n" : keys->paste.at + i, 1);
	text_visible(&safe, buf_bytes(&lines));
	buf_release(&keys->paste);
	keys->pasting = PASTE_NONE;
	keys->paste_too_long = false;
	keys->pressed(keys->arg, (struct key){code, buf_bytes(&safe)});
}

static void add_pasted(struct keys *keys, struct bytes text)
{
	keys->paste_too_long |= keys->paste.n + text.n > PASTE_MAX_BYTES;
	if (!keys->paste_too_long)
		buf_add(&keys->paste, text.at, text.n);
}

/* Returns how much was taken. What may be the start of the closing sequence is left. */
static size_t take_pasted(struct keys *keys, struct bytes input)
{
	const size_t closing = strlen(PASTE_END);
	const char *end = text_find(input, bytes_of(PASTE_END));
	size_t n = end ? (size_t)(end - input.at) : input.n < closing ? 0 : input.n - closing;

	add_pasted(keys, (struct bytes){input.at, n});
	if (!end)
		return n;
	finish_paste(keys);
	return n + closing;
}

/* A script's Enter after several lines is unlike their ends, or comes apart from them. */
static bool ends_with_enter(const struct keys *keys)
{
	const char *first = memchr(buf_text(&keys->paste), '\r', keys->paste.n);
	bool apart = keys->fed[0] == 1 && keys->fed[1] > 1 && keys->fed[1] < FULL_PIECE;

	return first && !keys->paste_too_long && keys->paste.at[keys->paste.n - 1] == '\r' &&
	       (apart || first == keys->paste.at + keys->paste.n - 1);
}

static void end_unmarked(struct keys *keys)
{
	if (keys->pasting == PASTE_HELD) {
		OWNED(buf) struct buf held = keys->paste;

		keys->paste = (struct buf){0};
		keys->pasting = PASTE_NONE;
		keys->paste_too_long = false;
		for (size_t i = 0; i < held.n; i++)
			if (held.at[i] != '\n' || !i || held.at[i - 1] != '\r')
				press(keys, (struct bytes){held.at + i, 1});
	} else if (keys->pasting == PASTE_UNMARKED) {
		bool entered = ends_with_enter(keys);

		buf_truncate(&keys->paste, keys->paste.n - entered);
		finish_paste(keys);
		if (entered)
			press(keys, bytes_of("\r"));
	}
}

/* Whether the byte is, or may turn out to be, part of an unmarked paste. */
static bool take_unmarked(struct keys *keys, char byte)
{
	bool is_break = byte == '\r' || byte == '\n' || byte == '\t';
	bool is_text = ((unsigned char)byte >= ' ' && byte != '\177') || byte == '\f';

	if (!keys->finds_pastes || !(is_break || (is_text && keys->pasting))) {
		end_unmarked(keys);
		return false;
	}
	if (keys->pasting != PASTE_UNMARKED)
		keys->pasting = is_text ? PASTE_UNMARKED : PASTE_HELD;
	add_pasted(keys, (struct bytes){&byte, 1});
	return true;
}

static size_t key_length(struct bytes input)
{
	if (input.at[0] == CTRL_X)
		return input.n < 2 ? 0 : input.at[1] == '\005' ? 2 : 1;
	return input.at[0] == '\033' ? sequence_length(input) : character_length(input);
}

static size_t take_key(struct keys *keys, struct bytes input)
{
	if (take_unmarked(keys, input.at[0]))
		return 1;

	size_t n = key_length(input);

	if (n)
		press(keys, (struct bytes){input.at, n});
	return n;
}

void keys_feed(struct keys *keys, struct bytes bytes)
{
	size_t at = 0, taken = 1;

	keys->fed[1] = keys->fed[0];
	keys->fed[0] = bytes.n;
	buf_add(&keys->pending, bytes.at, bytes.n);
	for (; taken && at < keys->pending.n; at += taken) {
		struct bytes input = {keys->pending.at + at, keys->pending.n - at};

		taken = keys->pasting == PASTE_MARKED ? take_pasted(keys, input) : take_key(keys, input);
	}
	buf_drop(&keys->pending, at);
}

int64_t keys_patience_ms(const struct keys *keys)
{
	return keys->pasting == PASTE_HELD && keys->fed[0] < FULL_PIECE ? HELD_MS : QUIET_MS;
}

void keys_settle(struct keys *keys)
{
	end_unmarked(keys);
	if (keys->pasting || !spells(buf_bytes(&keys->pending), "\033"))
		return;
	buf_truncate(&keys->pending, 0);
	keys->pressed(keys->arg, (struct key){KEY_ESCAPE});
}

void keys_release(struct keys *keys)
{
	buf_release(&keys->pending);
	buf_release(&keys->paste);
}
