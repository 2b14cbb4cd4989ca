/* The list under the editor, while a /command or an @path is being typed. */
#pragma once

#include "cli/chat/files.h"
#include "cli/terminal/picker.h"
#include "proto/messages.h"

struct sources {
	const char *workspace, *home;
	struct files *files;
	struct named_prompt_list commands;
};

/* `{0}` is closed. */
struct suggestions {
	bool open, stale;
	bool applies;     /* the cursor is in something that can be completed, though nothing may match */
	bool by_prefix;   /* all of them start with what is typed */
	bool is_complete; /* what is typed names a file as it is */
	bool moved;
	int64_t shown_ms;    /* when they were first painted; 0 if they have not been */
	size_t from, chosen; /* `from` is where the text that they replace starts */
	struct offers offers;
	struct arena arena;
};

/* The first is for a change of the text. After any of them, suggestions_update is due while `stale` holds. */
void suggestions_open(struct suggestions *suggestions);
void suggestions_ask(struct suggestions *suggestions);   /* opens them, unless they are open */
void suggestions_renew(struct suggestions *suggestions); /* a source has changed */
void suggestions_close(struct suggestions *suggestions);
void suggestions_update(struct suggestions *suggestions, const struct editor *editor, struct sources sources);

bool suggestions_on_show(const struct suggestions *suggestions);

/* Whether the key was theirs; if not, they close. But for Tab, they take no key until they have been on show, so a
 * line that a script types is sent as it is. Enter completes a command and is left to send it. */
bool suggestions_key(struct suggestions *suggestions, enum key_code code, struct editor *editor);

/* False if there are none. */
bool suggestions_paint(struct suggestions *suggestions, size_t rows, const struct palette *palette,
                       struct canvas *canvas);
