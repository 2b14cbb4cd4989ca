#include "cli/terminal/prompt.h"

#include "cli/terminal/keys.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/palette.h"
#include "common/os/encoding.h"
#include "common/os/file.h"
#include "common/text.h"

#define ANSWER_MAX_BYTES (64 * KIB)

struct asking {
	struct terminal *terminal;
	struct buf *answer;
	bool hidden, entered, cancelled, too_long;
	bool overran; /* more text came with the line end: a paste that the terminal did not mark */
	bool yes;     /* what is chosen, where it is not text that is asked for */
};

static void rub_out(struct asking *asking, size_t keep)
{
	struct bytes gone = {buf_text(asking->answer) + keep, asking->answer->n - keep};

	for (size_t width = asking->hidden ? 0 : layout_width(gone); width; width--)
		terminal_write(asking->terminal, bytes_of("\b \b"));
	buf_truncate(asking->answer, keep);
}

/* As with a piped value, the last line ends are no part of it. */
static void add_pasted(struct asking *asking, struct bytes text)
{
	while (text.n && text.at[text.n - 1] == '\n')
		text.n--;
	buf_add(asking->answer, text.at, text.n);
}

static void on_key(void *arg, struct key key)
{
	struct asking *asking = arg;

	asking->overran |= asking->entered && asking->hidden && key.code == KEY_TEXT;
	if (asking->entered || asking->cancelled)
		return;
	if (key.code == KEY_ENTER || key.code == KEY_NEWLINE) {
		asking->entered = true;
	} else if (key.code == KEY_INTERRUPT || (key.code == KEY_END_OF_INPUT && !asking->answer->n)) {
		asking->cancelled = true;
	} else if (key.code == KEY_BACKSPACE && asking->answer->n) {
		rub_out(asking, text_cut(buf_bytes(asking->answer), asking->answer->n - 1));
	} else if (key.code == KEY_KILL_TO_START) {
		rub_out(asking, 0);
	} else if (key.code == KEY_TEXT) {
		buf_add(asking->answer, key.text.at, key.text.n);
		if (!asking->hidden)
			terminal_write(asking->terminal, key.text);
	} else if (key.code == KEY_PASTE && asking->hidden) {
		add_pasted(asking, key.text);
	}
	asking->too_long |= key.code == KEY_PASTE_TOO_LONG || asking->answer->n > ANSWER_MAX_BYTES;
}

static void on_choosing_key(void *arg, struct key key)
{
	struct asking *asking = arg;

	if (asking->entered || asking->cancelled)
		return;
	asking->entered = key.code == KEY_ENTER;
	asking->cancelled = key.code == KEY_INTERRUPT || key.code == KEY_END_OF_INPUT;
	if (!asking->entered)
		asking->yes = key.code == KEY_DOWN;
	terminal_write(asking->terminal, bytes_of(asking->yes ? "\r› Yes" : "\r› No "));
}

static bool converse(struct asking *asking, const char *question, key_fn *pressed, struct err *err)
{
	if (!terminal_present())
		return err_set(err, ERR_UNASKED, "there is no terminal to ask on");

	OWNED(terminal) struct terminal *terminal = asking->terminal = terminal_open(err);
	OWNED(keys) struct keys keys = {pressed, asking};
	bool takes_pastes = asking->hidden && !terminal_is_dumb();
	char input[4 * KIB];

	if (!terminal)
		return false;
	terminal_discard_input(terminal);
	terminal_write(terminal, bytes_of(takes_pastes ? BRACKET_PASTES : ""));
	terminal_write(terminal, bytes_of(question));
	while (!asking->entered && !asking->cancelled && !asking->too_long) {
		size_t n = terminal_read(terminal, input, sizeof(input));

		asking->cancelled = !n;
		keys_feed(&keys, (struct bytes){input, n});
	}

	/* Where pastes come as typing, the shell would run the rest of a secret, and keep it in its history. */
	if (asking->hidden)
		terminal_discard_input(terminal);
	terminal_write(terminal, bytes_of(takes_pastes ? PLAIN_PASTES "\n" : "\n"));
	if (asking->too_long)
		return err_set(err, ERR_LIMIT, "an answer holds at most 64 KiB");
	if (asking->overran)
		return err_set(err, ERR_INVALID, "this terminal cannot paste several lines; pipe them in instead");
	return asking->entered || err_set(err, ERR_CANCELLED, "interrupted");
}

const char *prompt_line(const char *question, bool hidden, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf answer = {0};

	if (!converse(&(struct asking){.answer = &answer, .hidden = hidden}, question, on_key, err))
		return NULL;
	return arena_text(arena, buf_text(&answer));
}

bool prompt_confirm(const char *question, struct err *err)
{
	OWNED(mem) char *text = xformat("%s ↓ chooses Yes, and Enter confirms.\n› No ", question);
	struct asking asking = {.hidden = true};

	return converse(&asking, text, on_choosing_key, err) &&
	       (asking.yes || err_set(err, ERR_DENIED, "nothing was changed"));
}

const char *prompt_piped(size_t max, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf raw = {0}, text = {0};

	if (!handle_read_all(os_stdio(OS_STDIN), 0, (int64_t)max, &raw, err)) {
		err_context(err, "stdin");
		return NULL;
	}
	encoding_decode_file(buf_bytes(&raw), &text);
	if (strlen(text.at) != text.n) {
		err_set(err, ERR_INVALID, "the input has a NUL byte; encode binary data first, with base64 for one");
		return NULL;
	}
	while (text.n && strchr("\r\n", text.at[text.n - 1]))
		text.n--;
	return arena_copy(arena, text.at, text.n);
}
