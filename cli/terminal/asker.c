#include "cli/terminal/asker.h"

#include <ctype.h>
#include <sodium.h>

#include "cli/os/terminal.h"
#include "cli/palette.h"
#include "cli/print.h"
#include "cli/terminal/layout.h"
#include "common/text.h"

/* No key counts as an answer until the keyboard has been still this long with the question on show. */
#define STILL_MS 400
#define VALUE_COLUMN 10
#define SECRET_MAX_BYTES 1024

enum stage { STAGE_IDLE, STAGE_SETTLING, STAGE_CHOOSING, STAGE_PIN, STAGE_PASSWORD, STAGE_SENDING };

static const struct option {
	char key;
	enum choice choice;
	const char *offer, *outcome;
} options[] = {
        {'y', CHOICE_ONCE, "yes, once", "allowed once"},
        {'s', CHOICE_SESSION, "for this session", "allowed for this session"},
        {'a', CHOICE_ALWAYS, "always, in this workspace", "always allowed in this workspace"},
        {'n', CHOICE_DENY, "no", "denied"},
};

struct waiting {
	struct question question;
	struct arena arena;
	struct waiting *next;
};

struct asker {
	struct client *client;
	const struct asker_ops *ops;
	void *arg;
	struct console *console;
	bool owns_console;
	const struct palette *palette;

	struct waiting *queue; /* the first is the one on show */
	enum stage stage;
	struct timer *still, *advance;
	enum choice choice;
	int64_t request;
	char pin[SECRET_MAX_BYTES], password[SECRET_MAX_BYTES];
};

static bool is_offered(const struct question *question, enum choice choice)
{
	return choice == CHOICE_ONCE || choice == CHOICE_DENY || (question->level == LEVEL_B && !question->once_only);
}

static void forget_secrets(struct asker *asker)
{
	sodium_memzero(asker->pin, sizeof(asker->pin));
	sodium_memzero(asker->password, sizeof(asker->password));
}

static void show_question(struct asker *asker)
{
	const struct question *question = &asker->queue->question;
	const struct palette *palette = asker->palette;
	OWNED(buf) struct buf text = {0}, shown = {0};
	OWNED(mem)
	char *bar = xformat("%s┃%s ", question->level == LEVEL_B ? palette->yellow : palette->red, palette->reset);

	text_visible(&text, bytes_of(question->text));
	if (text.n && text.at[text.n - 1] != '\n')
		buf_puts(&text, "\n");
	paint_diff(&text, bytes_of(question->diff), palette);
	buf_puts(&shown, "\n");

	/* Indented, so that the rest of a long command cannot pass for a row of hands' own. */
	OWNED(mem) char *continued = xformat("%s%*s", bar, VALUE_COLUMN, "");

	for (struct bytes rest = buf_bytes(&text); rest.n;)
		layout_wrap(&shown, layout_take_line(&rest), bar, continued, terminal_size().columns);
	console_write(asker->console, buf_bytes(&shown));
	console_discard_typing(asker->console);
	asker->stage = STAGE_SETTLING;
	timer_set(asker->still, STILL_MS);
}

static void on_still(void *arg)
{
	struct asker *asker = arg;

	console_discard_typing(asker->console);
	asker->stage = STAGE_CHOOSING;
	console_refresh(asker->console);
}

static void drop(struct asker *asker, struct waiting **link)
{
	struct waiting *waiting = *link;

	if (waiting == asker->queue) {
		if (asker->stage == STAGE_SENDING)
			conn_forget(asker->client->conn, asker->request);
		asker->stage = STAGE_IDLE;
		forget_secrets(asker);
		timer_stop(asker->still);
		timer_set(asker->advance, 0);
	}
	*link = waiting->next;
	arena_release(&waiting->arena);
	free(waiting);
}

static void show_outcome(struct asker *asker, enum choice choice, const char *how)
{
	const struct palette *palette = asker->palette;

	for (size_t i = 0; i < countof(options); i++)
		if (options[i].choice == choice)
			console_printf(asker->console, "%s┗ %s%s%s\n",
			               choice == CHOICE_DENY ? palette->red : palette->green, options[i].outcome, how,
			               palette->reset);
}

static void on_answered(void *arg, struct frame *response, const struct err *err)
{
	struct asker *asker = arg;
	OWNED(buf) struct buf why = {0};

	asker->stage = STAGE_CHOOSING;
	if (response) {
		show_outcome(asker, asker->choice, "");
	} else {
		text_visible(&why, bytes_of(err->text));
		console_printf(asker->console, "%s┃ %s%s\n", asker->palette->red, buf_text(&why),
		               asker->palette->reset);
	}
	if (response || err->code == ERR_NOT_FOUND || err->code == ERR_CLOSED)
		drop(asker, &asker->queue);
	else if (err->code == ERR_DENIED && asker->queue->question.level == LEVEL_C)
		asker->stage = STAGE_PIN;
}

static void send_answer(struct asker *asker)
{
	struct answer answer = {asker->queue->question.id, asker->choice, *asker->pin ? asker->pin : NULL,
	                        *asker->password ? asker->password : NULL};

	asker->stage = STAGE_SENDING;
	asker->request = conn_request(asker->client->conn, MSG_OF(answer, &answer),
	                              (struct expect){.done = on_answered, .arg = asker});
	forget_secrets(asker);
}

static void choose(struct asker *asker, struct key key)
{
	const struct question *question = &asker->queue->question;

	for (size_t i = 0; i < countof(options) && key.code == KEY_TEXT; i++) {
		if (tolower((unsigned char)key.text.at[0]) != options[i].key ||
		    !is_offered(question, options[i].choice))
			continue;
		asker->choice = options[i].choice;
		if (question->level == LEVEL_C && asker->choice != CHOICE_DENY)
			asker->stage = STAGE_PIN;
		else
			send_answer(asker);
	}
}

static void type_secret(struct asker *asker, struct key key)
{
	char *secret = asker->stage == STAGE_PIN ? asker->pin : asker->password;
	size_t n = strlen(secret);

	if ((key.code == KEY_TEXT || key.code == KEY_PASTE) && n + key.text.n < SECRET_MAX_BYTES) {
		memcpy(secret + n, key.text.at, key.text.n);
		secret[n + key.text.n] = '\0';
	} else if (key.code == KEY_BACKSPACE && n) {
		secret[text_cut(bytes_of(secret), n - 1)] = '\0';
	} else if (key.code == KEY_KILL_TO_START) {
		secret[0] = '\0';
	} else if (key.code != KEY_ENTER && key.code != KEY_NEWLINE) {
		return;
	} else if (asker->stage == STAGE_PIN && !n) {
		asker->stage = STAGE_CHOOSING;
	} else if (asker->stage == STAGE_PIN && asker->queue->question.wants_password) {
		asker->stage = STAGE_PASSWORD;
	} else {
		send_answer(asker);
	}
}

bool asker_key(struct asker *asker, struct key key)
{
	if (asker->stage == STAGE_IDLE)
		return false;
	if (key.code == KEY_INTERRUPT || key.code == KEY_ESCAPE) {
		asker->ops->interrupted(asker->arg);
	} else if (asker->stage == STAGE_SETTLING) {
		timer_set(asker->still, STILL_MS);
		return false;
	} else if (asker->stage == STAGE_CHOOSING) {
		choose(asker, key);
	} else if (asker->stage != STAGE_SENDING) {
		type_secret(asker, key);
	}
	return true;
}

static void paint_options(const struct asker *asker, struct canvas *canvas)
{
	OWNED(buf) struct buf full = {0}, brief = {0};

	for (size_t i = 0; i < countof(options); i++) {
		if (!is_offered(&asker->queue->question, options[i].choice))
			continue;
		buf_printf(&full, "%s[%c]%s %s  ", asker->palette->bold, options[i].key, asker->palette->reset,
		           options[i].offer);
		buf_printf(&brief, "[%c] %s ", options[i].key, choice_name(options[i].choice));
	}
	buf_puts(&canvas->lines, buf_text(layout_width(buf_bytes(&full)) + 2 <= canvas->columns ? &full : &brief));
}

void asker_paint(struct asker *asker, struct canvas *canvas)
{
	static const char *const labels[] = {
	        [STAGE_SETTLING] = "…",
	        [STAGE_PIN] = "PIN (empty to go back): ",
	        [STAGE_PASSWORD] = "Your password, for sudo: ",
	        [STAGE_SENDING] = "…",
	};

	if (asker->stage == STAGE_IDLE)
		return;
	buf_puts(&canvas->lines, "┗ ");
	if (asker->stage == STAGE_CHOOSING)
		paint_options(asker, canvas);
	else
		buf_puts(&canvas->lines, labels[asker->stage]);
	canvas_place_cursor(canvas);
	buf_puts(&canvas->lines, "\n");
}

static void on_own_key(void *arg, struct key key)
{
	asker_key(arg, key);
}

static void on_own_paint(void *arg, struct canvas *canvas)
{
	asker_paint(arg, canvas);
}

/* From a timer, since a key's callback may not close its console. */
static void on_advance(void *arg)
{
	static const struct console_ops ops = {on_own_key, on_own_paint};
	struct asker *asker = arg;
	struct err err;

	if (asker->queue && !asker->console &&
	    !(asker->console = console_open(asker->client->loop, &ops, asker, &err))) {
		complain("%s; answer with `waldo approve`", err.text);
		drop(asker, &asker->queue);
	} else if (asker->queue && asker->stage == STAGE_IDLE) {
		show_question(asker);
	} else if (!asker->queue) {
		if (asker->owns_console) {
			console_close(asker->console);
			asker->console = NULL;
		}
		if (asker->ops->idle)
			asker->ops->idle(asker->arg);
	}
}

/* The end of the queue if there is no such question. */
static struct waiting **find(struct asker *asker, const char *id)
{
	struct waiting **link = &asker->queue;

	while (*link && !str_eq((*link)->question.id, id))
		link = &(*link)->next;
	return link;
}

void asker_add(struct asker *asker, const struct question *question)
{
	struct waiting **link = find(asker, question->id);

	if (*link || !question->id)
		return;
	*link = xalloc(sizeof(**link));
	MSG_COPY(question, &(*link)->question, question, &(*link)->arena);
	timer_set(asker->advance, 0);
}

static void close_question(struct asker *asker, struct waiting **link, enum choice choice)
{
	if (*link && *link == asker->queue && asker->stage != STAGE_IDLE)
		show_outcome(asker, choice,
		             asker->stage == STAGE_SENDING || choice == CHOICE_DENY ? "" : ", from elsewhere");
	if (*link)
		drop(asker, link);
}

void asker_event(struct asker *asker, struct message event)
{
	OWNED(arena) struct arena arena = {0};
	struct question question;
	struct question_closed closed;
	struct err malformed;

	if (MSG_IS(event, question) && MSG_READ(event, question, &question, &arena, &malformed))
		asker_add(asker, &question);
	if (MSG_IS(event, question_closed) && MSG_READ(event, question_closed, &closed, &arena, &malformed))
		close_question(asker, find(asker, closed.id), closed.choice);
}

static bool is_among(const struct question *question, struct question_list list)
{
	FOR_EACH (other, list)
		if (str_eq(other->id, question->id))
			return true;
	return false;
}

void asker_keep(struct asker *asker, struct question_list waiting)
{
	for (struct waiting **link = &asker->queue; *link;) {
		bool on_show = *link == asker->queue && asker->stage != STAGE_IDLE;

		/* The rest of a PIN that is being typed must not go to the shell. */
		if (is_among(&(*link)->question, waiting) || (on_show && asker->stage >= STAGE_PIN)) {
			link = &(*link)->next;
			continue;
		}
		if (on_show)
			console_printf(asker->console, "┗ answered elsewhere, or no longer asked\n");
		drop(asker, link);
	}
}

void asker_deny(struct asker *asker)
{
	if (asker->stage == STAGE_IDLE || asker->stage == STAGE_SENDING)
		return;
	timer_stop(asker->still);
	forget_secrets(asker);
	asker->choice = CHOICE_DENY;
	send_answer(asker);
}

void asker_clear(struct asker *asker)
{
	while (asker->queue)
		drop(asker, &asker->queue);
}

bool asker_busy(const struct asker *asker)
{
	return asker->queue != NULL;
}

struct console *asker_console(const struct asker *asker)
{
	return asker->owns_console ? asker->console : NULL;
}

struct asker *asker_new(struct client *client, struct console *console, const struct asker_ops *ops, void *arg)
{
	struct asker *asker = xalloc(sizeof(*asker));

	*asker = (struct asker){client, ops, arg, console, .owns_console = !console, .palette = palette_of_terminal()};
	asker->still = timer_new(client->loop, on_still, asker);
	asker->advance = timer_new(client->loop, on_advance, asker);
	return asker;
}

void asker_free(struct asker *asker)
{
	if (!asker)
		return;
	asker_clear(asker);
	if (asker->owns_console)
		console_close(asker->console);
	timer_free(asker->still);
	timer_free(asker->advance);
	free(asker);
}
