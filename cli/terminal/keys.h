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

/* Set the first two members and zero the rest. */
struct keys {
	key_fn *pressed;
	void *arg;

	struct buf pending, paste;
	bool pasting, paste_too_long;
};

void keys_feed(struct keys *keys, struct bytes bytes);

/* Call when nothing has followed for a moment: only that tells Esc from the start of a sequence. */
void keys_settle(struct keys *keys);
void keys_release(struct keys *keys);
