/* Keys, from the bytes that a terminal sends, split anywhere. Pure. */
#pragma once

#include "common/buf.h"

#define PASTE_MAX_BYTES MIB

/* Sent to the terminal. Without the first, a paste comes as typing. */
#define BRACKET_PASTES "\033[?2004h"
#define PLAIN_PASTES "\033[?2004l"

enum key_code {
	KEY_TEXT,           /* one printable character */
	KEY_PASTE,          /* safe text, with \n for each line end */
	KEY_PASTE_TOO_LONG, /* and dropped */
	KEY_ENTER,
	KEY_NEWLINE,
	KEY_TAB,
	KEY_ESCAPE,
	KEY_INTERRUPT,
	KEY_END_OF_INPUT,
	KEY_SUSPEND,
	KEY_CLEAR_SCREEN,
	KEY_SEARCH,
	KEY_EDIT,
	KEY_OPEN,
	KEY_BACKGROUND, /* to an editor, it is KEY_LEFT */
	KEY_UP,
	KEY_DOWN,
	KEY_LEFT,
	KEY_RIGHT,
	KEY_WORD_LEFT,
	KEY_WORD_RIGHT,
	KEY_HOME,
	KEY_END,
	KEY_BACKSPACE,
	KEY_DELETE,
	KEY_KILL_WORD_LEFT,
	KEY_KILL_WORD_RIGHT,
	KEY_KILL_TO_START,
	KEY_KILL_TO_END,
	KEY_YANK,
};

struct key {
	enum key_code code;
	struct bytes text;
};

typedef void key_fn(void *arg, struct key key);

/* An unmarked paste shows by text that follows a line end or a tab at once. Until then, those are held back. */
enum pasting { PASTE_NONE, PASTE_HELD, PASTE_UNMARKED, PASTE_MARKED };

/* Set the first members and zero the rest. */
struct keys {
	key_fn *pressed;
	void *arg;
	bool finds_pastes; /* unmarked ones too, which takes keys_settle */

	struct buf pending, paste;
	enum pasting pasting;
	bool paste_too_long;
	size_t fed[2]; /* the sizes of the last piece, and of the one before */
};

void keys_feed(struct keys *keys, struct bytes bytes);

/* Call keys_settle once nothing has followed for this long. Only that tells Esc from the start of a sequence, and Enter
 * from a line end in a paste. */
int64_t keys_patience_ms(const struct keys *keys);
void keys_settle(struct keys *keys);
void keys_release(struct keys *keys);
