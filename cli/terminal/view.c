#include "cli/terminal/view.h"

#include <inttypes.h>

#include "cli/terminal/layout.h"
#include "cli/terminal/report.h"
#include "common/text.h"

#define FILE_COLUMNS 200
#define SPIN_MS 100
#define THOUGHT_KEPT 512

static size_t width(const struct view *view)
{
	return view->columns ? view->columns : FILE_COLUMNS;
}

static bool needs_gap(const struct view *view, enum view_part part)
{
	return view->columns && view->last != PART_NOTHING &&
	       (view->last != part || part == PART_PLAN || part == PART_PROMPT);
}

static void begin_part(struct view *view, enum view_part part)
{
	buf_puts(&view->transcript, needs_gap(view, part) ? "\n" : "");
	view->last = part;
}

static void add_part(struct view *view, enum view_part part, struct bytes lines)
{
	if (!lines.n)
		return;
	begin_part(view, part);
	buf_add(&view->transcript, lines.at, lines.n);
}

static void feed_text(struct view *view, struct bytes text)
{
	OWNED(buf) struct buf lines = {0};

	view->prose.palette = view->palette;
	view->prose.columns = view->columns;
	prose_feed(&view->prose, text, &lines);
	add_part(view, PART_TEXT, buf_bytes(&lines));
}

static void finish_text(struct view *view)
{
	OWNED(buf) struct buf lines = {0};

	feed_text(view, buf_bytes(&view->held));
	prose_finish(&view->prose, &lines);
	add_part(view, PART_TEXT, buf_bytes(&lines));
	buf_truncate(&view->held, 0);
	buf_truncate(&view->thought, 0);
}

void view_note(struct view *view, const char *colour, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0}, safe = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	buf_puts(&safe, colour);
	text_visible(&safe, buf_bytes(&text));
	buf_puts(&safe, *colour ? view->palette->reset : "");
	begin_part(view, PART_NOTE);
	layout_wrap(&view->transcript, buf_bytes(&safe), "", "", view->columns ? view->columns : SIZE_MAX);
}

void view_lines(struct view *view, struct bytes lines)
{
	begin_part(view, PART_NOTE);
	buf_add(&view->transcript, lines.at, lines.n);
}

void view_prompt(struct view *view, const char *prompt)
{
	const struct palette *palette = view->palette;
	OWNED(buf) struct buf text = {0};

	buf_puts(&text, palette->bold);
	text_visible(&text, bytes_of(prompt));
	buf_puts(&text, palette->reset);
	begin_part(view, PART_PROMPT);
	layout_wrap(&view->transcript, buf_bytes(&text), palette->prompt, "  ", width(view));
}

/* Steps. The finders give the end of the list if there is no such step. */

static struct step **find_call(struct view *view, const char *call)
{
	struct step **link = &view->steps;

	while (*link && !str_eq((*link)->call, call))
		link = &(*link)->next;
	return link;
}

static struct step **find_command(struct view *view, int64_t command)
{
	struct step **link = &view->steps;

	while (*link && (*link)->command != command)
		link = &(*link)->next;
	return link;
}

/* Each command gets a line of its own, whatever call the brain says that it is for. */
static struct step **step_for_command(struct view *view, const char *call)
{
	struct step **link = find_call(view, call);

	if (*link && (*link)->state != STEP_WAITING)
		link = find_call(view, NULL);
	if (!*link)
		*link = xalloc(sizeof(**link));
	return link;
}

static void finish_step(struct view *view, struct step **link)
{
	struct step *step = *link;

	if (step->label.n) {
		begin_part(view, PART_STEP);
		step_show(step, "·", step->started_ms, view->palette, width(view), &view->transcript);
	}
	*link = step->next;
	step_free(step);
}

void view_settle(struct view *view)
{
	finish_text(view);
	while (view->steps)
		finish_step(view, &view->steps);
	view->running = false;
}

/* Events. */

static void on_turn_started(struct view *view, const struct turn_started *started, int64_t now_ms)
{
	view->running = true;
	view->started_ms = now_ms;
	if (view->shows_prompts && !str_empty(started->prompt))
		view_prompt(view, started->prompt);
}

static void on_text(struct view *view, const char *text)
{
	buf_truncate(&view->thought, 0);
	if (view->holds_answer)
		buf_puts(&view->held, text);
	else
		feed_text(view, bytes_of(text));
}

static void on_reasoning(struct buf *thought, const char *text)
{
	text_visible(thought, bytes_of(text));
	if (thought->n > 8 * THOUGHT_KEPT)
		buf_drop(thought, text_cut(buf_bytes(thought), thought->n - THOUGHT_KEPT));
}

static void on_tool_call(struct view *view, const struct tool_call *call)
{
	finish_text(view);
	if (str_eq(call->name, "plan") || !call->call)
		return;

	struct step *step = *step_for_command(view, NULL);

	step->call = xstrdup(call->call);
	step_called(step, call);
}

static void on_tool_result(struct view *view, const struct tool_result *result)
{
	struct step **link = find_call(view, result->call);

	if (!*link)
		return;
	step_answered(*link, result);
	finish_step(view, link);
}

static void on_command_started(struct view *view, const struct command_started *started, int64_t now_ms)
{
	if (str_eq(started->tool, "instructions") && started->level == LEVEL_A)
		return;

	struct step *step = *step_for_command(view, started->call);

	step->started_ms = now_ms;
	step_started(step, started, view->workspace);
}

static void on_command_ended(struct view *view, const struct command_ended *ended)
{
	struct step **link = find_command(view, ended->command);

	if (*link)
		step_ended(*link, ended);
	else if (ended->denials.n)
		view_note(view, view->palette->yellow, "! The sandbox denied job %" PRId64 ": %s %s%s", ended->command,
		          cap_kind_name(ended->denials.at->kind), ended->denials.at->target ?: "",
		          ended->denials.n > 1 ? ", and more" : "");
	if (*link && !(*link)->call)
		finish_step(view, link);
}

static void on_command_refused(struct view *view, const struct command_refused *refused)
{
	struct step **link = step_for_command(view, refused->call);

	step_refused(*link, refused);
	if (!(*link)->call)
		finish_step(view, link);
}

/* The menu takes the place of the live lines, so what the command has printed goes above its question. */
static void on_question(struct view *view, const struct question *question, int64_t now_ms)
{
	struct step *step = question->command && question->id ? *find_command(view, question->command) : NULL;

	if (!step)
		return;
	step_held(step, question, now_ms);
	if (!step->output.n)
		return;
	begin_part(view, PART_STEP);
	step_show(step, "·", now_ms, view->palette, width(view), &view->transcript);
	buf_truncate(&step->output, 0);
}

static void on_question_closed(struct view *view, const struct question_closed *closed, int64_t now_ms)
{
	EACH_LINKED (step, view->steps)
		if (str_eq(step->question, closed->id))
			step_released(step, now_ms);
	if (closed->instead)
		view_prompt(view, closed->instead);
}

static void on_plan(struct view *view, const struct plan *plan)
{
	const struct palette *palette = view->palette;

	begin_part(view, PART_PLAN);
	buf_printf(&view->transcript, "%sPlan%s\n", palette->bold, palette->reset);
	FOR_EACH (step, plan->steps) {
		OWNED(buf) struct buf text = {0};
		bool done = str_eq(step->status, "completed"), current = str_eq(step->status, "in_progress");

		buf_puts(&text, done ? palette->dim : current ? palette->cyan : "");
		text_visible_line(&text, bytes_of(step->text));
		buf_puts(&text, palette->reset);
		layout_wrap(&view->transcript, buf_bytes(&text),
		            done      ? "  ☑ "
		            : current ? "  ▸ "
		                      : "  ☐ ",
		            "    ", width(view));
	}
}

static void on_usage(struct view *view, const struct usage *usage)
{
	if (__builtin_add_overflow(view->tokens, usage->input_tokens, &view->tokens) ||
	    __builtin_add_overflow(view->tokens, usage->output_tokens, &view->tokens))
		view->tokens = INT64_MAX;
	view->context_used = usage->context_used;
	view->context_size = usage->context_size;
}

static void on_notice(struct view *view, const struct notice *notice)
{
	if (str_eq(notice->kind, "retry") || str_eq(notice->kind, "fallback")) {
		prose_release(&view->prose);
		buf_truncate(&view->held, 0);
	}
	view_note(view, view->palette->yellow, "! %s", notice->text);
}

static void on_turn_ended(struct view *view, const struct turn_ended *ended)
{
	OWNED(buf) struct buf changes = {0};

	if (!str_empty(ended->answer))
		buf_truncate(&view->held, 0);
	view_settle(view);
	if (ended->ending == ENDING_CANCELLED)
		view_note(view, view->palette->yellow, "Stopped. The conversation is kept.");
	else if (ended->ending != ENDING_DONE)
		view_note(view, view->palette->red, "waldo: %s", ended->reason ? ended->reason : "the turn failed");
	report_changes(&changes, &ended->changes, view->undo);
	if (changes.n)
		view_note(view, view->palette->magenta, "%s", changes.at);
}

void view_event(struct view *view, const struct client_event *event, int64_t now_ms)
{
	if (event->turn_started)
		on_turn_started(view, event->turn_started, now_ms);
	else if (event->text)
		on_text(view, event->text->text);
	else if (event->reasoning)
		on_reasoning(&view->thought, event->reasoning->text);
	else if (event->tool_call)
		on_tool_call(view, event->tool_call);
	else if (event->tool_result)
		on_tool_result(view, event->tool_result);
	else if (event->command_started)
		on_command_started(view, event->command_started, now_ms);
	else if (event->command_output && *find_command(view, event->command_output->command))
		step_output(*find_command(view, event->command_output->command), event->command_output);
	else if (event->command_ended)
		on_command_ended(view, event->command_ended);
	else if (event->command_refused)
		on_command_refused(view, event->command_refused);
	else if (event->question)
		on_question(view, event->question, now_ms);
	else if (event->question_closed)
		on_question_closed(view, event->question_closed, now_ms);
	else if (event->plan)
		on_plan(view, event->plan);
	else if (event->usage)
		on_usage(view, event->usage);
	else if (event->notice)
		on_notice(view, event->notice);
	else if (event->turn_ended)
		on_turn_ended(view, event->turn_ended);
}

/* What is live. */

static const char *spinner(int64_t now_ms)
{
	static const char *const frames[] = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};

	return frames[(uint64_t)now_ms / SPIN_MS % countof(frames)];
}

void view_live(const struct view *view, int64_t now_ms, struct buf *out)
{
	OWNED(buf) struct buf text = {0}, thought = {0};

	if (view->prose.palette)
		prose_preview(&view->prose, &text);
	buf_printf(out, "%s%s", text.n && needs_gap(view, PART_TEXT) ? "\n" : "", buf_text(&text));
	buf_puts(out, view->steps && needs_gap(view, PART_STEP) ? "\n" : "");
	for (const struct step *step = view->steps; step; step = step->next)
		step_show(step, spinner(now_ms), now_ms, view->palette, width(view), out);
	if (!view->thought.n)
		return;
	layout_wrap(&thought, buf_bytes(&view->thought), "", "", width(view));
	buf_puts(out, "\n");
	for (struct bytes rest = layout_tail(buf_bytes(&thought), 2); rest.n;) {
		struct bytes line = layout_take_line(&rest);

		buf_printf(out, "%s%.*s%s\n", view->palette->dim, (int)line.n, line.at, view->palette->reset);
	}
}

void view_activity(const struct view *view, int64_t now_ms, struct buf *out)
{
	buf_printf(out, "%s %s %" PRId64 " s", spinner(now_ms), view->steps ? "working" : "thinking",
	           (now_ms - view->started_ms) / 1000);
}

void view_usage(const struct view *view, struct buf *out)
{
	if (view->tokens >= 1000)
		buf_printf(out, " · %.1fk tokens", (double)view->tokens / 1000);
	else if (view->tokens > 0)
		buf_printf(out, " · %" PRId64 " tokens", view->tokens);
	if (view->context_size > 0 && view->context_used >= 0) {
		double left = 1 - (double)view->context_used / (double)view->context_size;

		buf_printf(out, " · %d%% of context left", left > 0 ? (int)(left * 100) : 0);
	}
}

void view_release(struct view *view)
{
	view_settle(view);
	buf_release(&view->transcript);
	buf_release(&view->held);
	buf_release(&view->thought);
}
