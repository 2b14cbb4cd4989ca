#include "cli/chat/chat.h"

#include "cli/chat/setup.h"
#include "cli/os/terminal.h"
#include "cli/print.h"
#include "cli/report.h"
#include "cli/terminal/layout.h"
#include "common/text.h"

#define TICK_MS 100
#define REPLAYED_EVENTS 20000

static void show_transcript(struct chat *chat)
{
	console_write(chat->console, buf_bytes(&chat->view.transcript));
	buf_truncate(&chat->view.transcript, 0);
}

static void note(struct chat *chat, const char *colour, struct bytes text)
{
	OWNED(buf) struct buf safe = {0};

	text_visible(&safe, text);
	view_note(&chat->view, colour, buf_text(&safe));
	show_transcript(chat);
}

void chat_say(struct chat *chat, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};
	va_list args;

	va_start(args, fmt);
	buf_vprintf(&text, fmt, args);
	va_end(args);
	note(chat, "", buf_bytes(&text));
}

void chat_fail(struct chat *chat, const struct err *err)
{
	note(chat, chat->view.palette->red, bytes_of(err->text));
}

void chat_show(struct chat *chat, struct bytes lines)
{
	view_lines(&chat->view, lines);
	show_transcript(chat);
}

static void on_tick(void *arg)
{
	struct chat *chat = arg;

	console_refresh(chat->console);
	if (chat->view.running && !asker_busy(chat->asker))
		timer_set(chat->tick, TICK_MS);
}

/* What was entered for after a turn that did not go well returns to the editor, unsent. */
static void return_queue(struct chat *chat)
{
	OWNED(buf) struct buf text = {0};

	if (!chat->queue)
		return;
	EACH_LINKED (queued, chat->queue) {
		buf_printf(&text, "%s%s", queued->text, queued->next || chat->editor.text.n ? "\n" : "");
		free(queued->text);
		free(queued);
	}
	chat->queue = NULL;
	buf_puts(&text, buf_text(&chat->editor.text));
	editor_set(&chat->editor, text.at);
}

static void start_turn(struct chat *chat, struct message event)
{
	OWNED(arena) struct arena arena = {0};
	struct turn_started started;
	struct err malformed;

	if (!chat->turn_is_own && !chat->view.shows_prompts &&
	    MSG_READ(event, turn_started, &started, &arena, &malformed) && !str_empty(started.prompt))
		view_prompt(&chat->view, started.prompt);
	chat->turn_is_own = false;
}

static void end_turn(struct chat *chat, struct message event)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf answer = {0};
	struct turn_ended ended;
	struct err malformed;

	chat->stopping = false;
	if (!MSG_READ(event, turn_ended, &ended, &arena, &malformed) || ended.ending != ENDING_DONE) {
		return_queue(chat);
	} else if (ended.answer && !handle_is_terminal(os_stdio(OS_STDOUT))) {
		scrub_controls(&answer, bytes_of(ended.answer));
		print(OS_STDOUT, "%s\n", buf_text(&answer));
	}
}

static void on_event(void *arg, struct frame *event)
{
	struct chat *chat = arg;
	bool replayed = event->seq <= chat->session.last_seq;

	if (!replayed && MSG_IS(event->message, turn_started))
		start_turn(chat, event->message);
	view_event(&chat->view, event->message, clock_ms());
	if (!replayed || (chat->session.waiting && event->seq > chat->session.turn_seq))
		asker_event(chat->asker, event->message);
	if (!replayed && MSG_IS(event->message, turn_ended))
		end_turn(chat, event->message);
	chat->seen = event->seq;
	show_transcript(chat);
	if (!timer_pending(chat->tick))
		on_tick(chat);
}

static void on_unsubscribed(void *arg, UNUSED struct frame *response, UNUSED const struct err *err)
{
	struct chat *chat = arg;

	chat->subscription = 0;
	chat->stopping = false;
	asker_clear(chat->asker);
	view_settle(&chat->view);
	return_queue(chat);
	note(chat, chat->view.palette->yellow,
	     bytes_of("waldo's processes have stopped. Your next message starts them again."));
}

static void subscribe(struct chat *chat)
{
	chat->subscription =
	        conn_request(chat->client.conn, MSG(subscribe, chat->session.id, chat->seen, .can_ask = true),
	                     (struct expect){on_unsubscribed, on_event, chat});
}

/* No event marks the end of a replay, since any of them may have gone for history_size. */
static void on_replayed(void *arg, struct frame *response, const struct err *err)
{
	struct chat *chat = arg;

	chat->view.shows_prompts = false;
	if (!response) {
		on_unsubscribed(chat, NULL, err);
		return;
	}
	if (!chat->session.running && chat->seen <= chat->session.last_seq)
		view_settle(&chat->view);
	show_transcript(chat);
	subscribe(chat);
}

static void join_session(struct chat *chat, int64_t replayed)
{
	const struct session_info *session = &chat->session;

	chat->seen = session->last_seq > replayed ? session->last_seq - replayed : 0;
	chat->used = session->turns > 0;
	chat->view.workspace = session->workspace;
	chat->view.shows_prompts = chat->seen < session->last_seq;
	chat->view.running = session->running;
	chat->view.started_ms = clock_ms();
	if (chat->view.shows_prompts)
		chat->subscription =
		        conn_request(chat->client.conn, MSG(subscribe, session->id, chat->seen, .history_only = true),
		                     (struct expect){on_replayed, on_event, chat});
	else
		subscribe(chat);
}

static bool open_session(struct chat *chat, const char *id, struct session_info *session, struct err *err)
{
	chat->request.resume = id;
	return (chat->subscription || client_connect(&chat->client, &chat->cli->paths, err)) &&
	       session_start(&chat->client, &chat->request, session, &chat->cli->arena, err);
}

bool chat_reconnect(struct chat *chat, struct err *err)
{
	if (chat->subscription)
		return true;
	if (!open_session(chat, chat->used ? chat->session.id : NULL, &chat->session, err))
		return false;
	join_session(chat, 0);
	return true;
}

bool chat_switch(struct chat *chat, const char *id, struct err *err)
{
	struct session_info session;

	if (!open_session(chat, id, &session, err))
		return false;
	if (chat->subscription) {
		conn_forget(chat->client.conn, chat->subscription);
		if (!str_eq(session.id, chat->session.id))
			conn_request(chat->client.conn, MSG(session_close, chat->session.id), (struct expect){0});
	}
	chat->session = session;
	chat->view.tokens = chat->view.context_size = 0;
	join_session(chat, REPLAYED_EVENTS);
	return true;
}

bool chat_turn(struct chat *chat, enum turn_kind kind, const char *prompt, struct err *err)
{
	if (!chat_reconnect(chat, err))
		return false;
	chat->turn_is_own = true;
	if (!conn_call(chat->client.conn, MSG(turn, chat->session.id, kind, prompt), NULL, NULL, NULL, err)) {
		chat->turn_is_own = false;
		return false;
	}
	chat->used = true;
	return true;
}

void chat_follow_folder(struct chat *chat)
{
	bool is_here = str_eq(chat->session.workspace, chat->request.workspace);

	session_request_follow(&chat->request, &chat->cli->arena);
	if (is_here)
		chat->view.workspace = chat->session.workspace = chat->request.workspace;
}

static void take_entry(struct chat *chat)
{
	OWNED(mem) struct queued *entry = chat->queue;
	OWNED(mem) char *text = entry->text;
	struct err err;

	chat->queue = entry->next;
	chat_follow_folder(chat);
	view_prompt(&chat->view, text);
	show_transcript(chat);
	if (slash_is_command(text) ? slash_run(chat, text, &err) : chat_turn(chat, TURN_PROMPT, text, &err))
		return;
	chat_fail(chat, &err);
	return_queue(chat);
}

static void greet(struct chat *chat)
{
	const struct palette *palette = chat->view.palette;
	OWNED(buf) struct buf text = {0}, lines = {0};

	buf_printf(&text, "%swaldo %s%s in ", palette->bold, WALDO_RELEASE, palette->reset);
	report_path(&text, chat->session.workspace, chat->cli->paths.home, "~");
	buf_printf(&text, "\n%s", chat->session.isolated ? palette->dim : palette->red);
	report_banner(&text, &chat->session);
	buf_printf(&text, "%s\n", palette->reset);
	layout_wrap(&lines, buf_bytes(&text), "", "", chat->view.columns);
	chat_show(chat, buf_bytes(&lines));
}

static bool begin(struct chat *chat, struct err *err)
{
	static const struct console_ops console_ops = {chat_key, chat_paint};
	static const struct asker_ops asker_ops = {chat_interrupt};
	struct cli *cli = chat->cli;
	struct settings settings;

	if (!cli_settings(cli, &settings, err) || (!setup_is_done(cli, &settings) && !setup_walk(cli, err)) ||
	    !session_request(cli, &chat->request, err) || !cli_settings(cli, &settings, err))
		return false;
	chat->request.can_ask = true;
	chat->request.latest = cli_has(cli, "continue");
	if (!open_session(chat, cli_value(cli, "resume"), &chat->session, err) ||
	    !(chat->console = console_open(chat->client.loop, &console_ops, chat, err)))
		return false;
	chat->request.latest = false;
	chat->view = (struct view){palette_of_terminal(), terminal_size().columns - 1, .undo = "/undo",
	                           .model = settings.model ? xstrdup(settings.model) : NULL};
	chat->asker = asker_new(&chat->client, chat->console, &chat->editor, &asker_ops, chat);
	chat->tick = timer_new(chat->client.loop, on_tick, chat);
	loop_on_signal(chat->client.loop, OS_INTERRUPT, chat_interrupt, chat);
	recall_load(&chat->recall, arena_format(&cli->arena, "%s/prompts.jsonl", cli->paths.state));
	greet(chat);
	join_session(chat, REPLAYED_EVENTS);
	return true;
}

static void chat_release(struct chat *chat)
{
	if (chat->subscription)
		conn_forget(chat->client.conn, chat->subscription);
	asker_free(chat->asker);
	console_close(chat->console);
	timer_free(chat->tick);
	client_release(&chat->client);
	return_queue(chat);
	view_release(&chat->view);
	editor_release(&chat->editor);
	recall_release(&chat->recall);
	buf_release(&chat->hint);
}

int cmd_chat(struct cli *cli)
{
	OWNED(chat) struct chat chat = {cli};
	struct err err;

	if (!handle_is_terminal(os_stdio(OS_STDIN)) || !terminal_present())
		return cmd_run(cli);
	if (cli_has(cli, "resume") && cli_has(cli, "continue"))
		return cli_misuse(cli, "give --resume or --continue, not both");
	if (!begin(&chat, &err))
		return session_fail(cli, &err);
	while (!chat.leaving) {
		if (chat.queue && !chat.view.running && !chat.view.shows_prompts)
			take_entry(&chat);
		else
			loop_once(chat.client.loop);
	}
	view_settle(&chat.view);
	if (chat.used)
		chat_say(&chat, "Go on later with `waldo --resume %s`.", chat.session.id);
	return EXIT_DONE;
}
