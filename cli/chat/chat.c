#include "cli/chat/chat.h"

#include "cli/chat/setup.h"
#include "cli/os/terminal.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/print.h"
#include "cli/terminal/report.h"

#define TICK_MS 100
#define REPLAYED_EVENTS 20000

static void show_transcript(struct chat *chat)
{
	console_write(chat->console, buf_bytes(&chat->view.transcript));
	buf_truncate(&chat->view.transcript, 0);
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

static void start_turn(struct chat *chat, const struct turn_started *started)
{
	if (chat->turn_is_own)
		chat->model = arena_text(&chat->cli->arena, started->model);
	else if (!chat->view.shows_prompts && !str_empty(started->prompt))
		view_prompt(&chat->view, started->prompt);
	chat->turn_is_own = false;
}

static void end_turn(struct chat *chat, const struct turn_ended *ended)
{
	OWNED(buf) struct buf answer = {0};

	chat->stopping = false;
	if (ended->ending != ENDING_DONE) {
		return_queue(chat);
	} else if (ended->answer && !handle_is_terminal(os_stdio(OS_STDOUT))) {
		scrub_controls(&answer, bytes_of(ended->answer));
		print(OS_STDOUT, "%s\n", buf_text(&answer));
	}
}

static void on_event(void *arg, const struct client_event *event)
{
	struct chat *chat = arg;
	bool replayed = event->frame->seq <= chat->session.last_seq;

	if (!replayed && event->turn_started)
		start_turn(chat, event->turn_started);
	view_event(&chat->view, event, clock_ms());
	if (!replayed || (chat->session.waiting && event->frame->seq > chat->session.turn_seq))
		asker_event(chat->asker, event);
	if (!replayed && event->turn_ended)
		end_turn(chat, event->turn_ended);
	show_transcript(chat);
	if (!timer_pending(chat->tick))
		on_tick(chat);
}

static void on_over(void *arg, UNUSED const struct err *why)
{
	struct chat *chat = arg;

	chat->stopping = chat->view.shows_prompts = false;
	asker_clear(chat->asker);
	view_settle(&chat->view);
	return_queue(chat);
	view_note(&chat->view, chat->view.palette->yellow,
	          "waldo's processes have stopped. Your next message starts them again.");
	show_transcript(chat);
}

static void on_replayed(void *arg)
{
	struct chat *chat = arg;

	chat->view.shows_prompts = false;
	if (!chat->session.running && chat->following.from.after <= chat->session.last_seq)
		view_settle(&chat->view);
	show_transcript(chat);
}

static void join_session(struct chat *chat, int64_t replayed)
{
	const struct session_info *session = &chat->session;
	int64_t after = session->last_seq > replayed ? session->last_seq - replayed : 0;

	chat->used = session->turns > 0;
	chat->view.workspace = session->workspace;
	chat->view.shows_prompts = after < session->last_seq;
	chat->view.running = session->running;
	chat->view.started_ms = clock_ms();
	follow_session(&chat->following, chat->cli->client.conn,
	               (struct subscribe){session->id, after, .can_ask = true}, chat->view.shows_prompts);
}

static bool open_session(struct chat *chat, const char *id, struct session_info *session, struct err *err)
{
	chat->request.resume = id;
	return session_start(&chat->cli->client, &chat->request, session, &chat->cli->arena, err);
}

bool chat_reconnect(struct chat *chat, struct err *err)
{
	if (chat->following.subscription)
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

	bool holds_another = chat->following.subscription && !str_eq(session.id, chat->session.id);

	follow_stop(&chat->following);
	if (holds_another)
		conn_request(chat->cli->client.conn, MSG(session_close, chat->session.id), (struct expect){0});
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
	if (!cli_tell(chat->cli, MSG(turn, chat->session.id, kind, prompt), err)) {
		chat->turn_is_own = false;
		return false;
	}
	chat->used = true;
	return true;
}

void chat_follow_folder(struct chat *chat)
{
	bool is_here = str_eq(chat->session.workspace, chat->request.workspace);

	session_keep_folder(&chat->request, &chat->cli->arena);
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
	if (!(slash_is_command(text) ? slash_run(chat, text, &err) : chat_turn(chat, TURN_PROMPT, text, &err))) {
		view_note(&chat->view, chat->view.palette->red, "%s", err.text);
		return_queue(chat);
	}
	show_transcript(chat);
}

static void greet(struct chat *chat)
{
	const struct palette *palette = chat->view.palette;
	OWNED(buf) struct buf text = {0}, lines = {0};

	buf_printf(&text, "%swaldo %s%s in ", palette->bold, WALDO_RELEASE, palette->reset);
	report_path(&text, chat->session.workspace, chat->cli->paths.home, "~");
	buf_printf(&text, "\n%s%s%s\n", chat->session.isolated ? palette->dim : palette->red,
	           report_banner(&chat->session, &chat->cli->arena), palette->reset);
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
	    !cli_settings(cli, &settings, err) || !cli_open_session(cli, &chat->request, &chat->session, err) ||
	    !(chat->console = console_open(cli->client.loop, &console_ops, chat, err)))
		return false;
	chat->request.latest = false;
	chat->view = (struct view){palette_of_terminal(), terminal_size().columns - 1, .undo = "/undo"};
	chat->model = settings.model;
	chat->asker = asker_new(&cli->client, chat->console, &chat->editor, &asker_ops, chat);
	chat->tick = timer_new(cli->client.loop, on_tick, chat);
	loop_on_signal(cli->client.loop, OS_INTERRUPT, chat_interrupt, chat);
	recall_load(&chat->recall, arena_format(&cli->arena, "%s/prompts.jsonl", cli->paths.state));
	greet(chat);
	join_session(chat, REPLAYED_EVENTS);
	return true;
}

static void chat_release(struct chat *chat)
{
	follow_stop(&chat->following);
	asker_free(chat->asker);
	console_close(chat->console);
	timer_free(chat->tick);
	client_release(&chat->cli->client);
	return_queue(chat);
	view_release(&chat->view);
	editor_release(&chat->editor);
	recall_release(&chat->recall);
	buf_release(&chat->hint);
}

int cmd_chat(struct cli *cli)
{
	OWNED(chat)
	struct chat chat = {cli, {.can_ask = true}, .following = {on_event, &chat, on_over, .replayed = on_replayed}};
	struct err err;

	if (!handle_is_terminal(os_stdio(OS_STDIN)) || !terminal_present())
		return cmd_run(cli);
	if (!begin(&chat, &err))
		return cli_misuse_if(cli, ERR_GRANT, &err);
	while (!chat.leaving) {
		/* Between turns, what is being typed is a prompt, and a job's question must not take it for an answer.
		 */
		asker_postpone(chat.asker, !chat.view.running && chat.editor.text.n);
		if (chat.queue && !chat.view.running && !chat.view.shows_prompts)
			take_entry(&chat);
		else
			loop_once(cli->client.loop);
	}
	asker_clear(chat.asker);
	view_settle(&chat.view);
	if (chat.used)
		chat_say(&chat, "Go on later with `waldo --resume %s`%s.", chat.session.id, cli_grants_reminder(cli));
	show_transcript(&chat);
	return EXIT_DONE;
}
