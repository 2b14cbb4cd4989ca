/* The steps of a view: which event is about which, and where each goes once it has ended. */
#include <inttypes.h>

#include "cli/terminal/view_parts.h"

#define PAST_STEPS 200
#define PAST_MAX_BYTES (16 * MIB)

/* The finders give the end of the list if there is no such step. */

static struct step **find_call(struct view *view, const char *call)
{
	struct step **link = &view->steps;

	while (*link && !str_eq((*link)->call, call))
		link = &(*link)->next;
	return link;
}

static struct step **find_command(struct step **link, int64_t command)
{
	while (*link && (*link)->command != command)
		link = &(*link)->next;
	return link;
}

/* Each command gets a line of its own, whatever call the brain says that it is for. */
static struct step **step_for_command(struct view *view, const char *call, const char *agent)
{
	struct step **link = find_call(view, call);

	if (*link && (*link)->state != STEP_WAITING)
		link = find_call(view, NULL);
	if (!*link) {
		*link = xalloc(sizeof(**link));
		(*link)->agent = agent ? xstrdup(agent) : NULL;
		(*link)->is_users = view->running && view->kind == TURN_SHELL;
	}
	return link;
}

/* Where no live lines show what a sub-agent does, its steps are not kept back until it ends. */
static struct step *parent_of(const struct view *view, const struct step *step)
{
	if (view->holds_answer || step->names)
		return NULL;
	EACH_LINKED (parent, view->steps)
		if (str_eq(parent->names, step->agent))
			return parent;
	return NULL;
}

static struct step_style style_of(const struct view *view, int64_t now_ms)
{
	return (struct step_style){view->palette, view_width(view), "·", now_ms, view->opener};
}

static void keep(struct view *view, struct step *step)
{
	struct step **link = &view->past;

	LINK(view->past, step);
	for (size_t n = 0, bytes = 0; *link && n < PAST_STEPS && bytes < PAST_MAX_BYTES; link = &(*link)->next, n++)
		bytes += bytes_of((*link)->result).n + (*link)->diff.n + (*link)->output.n + (*link)->deeds.n;
	EACH_LINKED (old, *link)
		step_free(old);
	*link = NULL;
}

static void finish_step(struct view *view, struct step **link)
{
	struct step *step = *link, *parent = parent_of(view, step);
	struct step_style style = style_of(view, step->started_ms);

	*link = step->next;
	style.nested = parent;
	if (step->label.n && !parent)
		view_begin_part(view, PART_STEP);
	if (step->label.n)
		step_show(step, style, parent ? &parent->deeds : &view->transcript);
	EACH_LINKED (task, view->steps)
		task->deed_count += str_eq(task->names, step->agent);
	if (view->opener && step->label.n)
		keep(view, step);
	else
		step_free(step);
}

void view_finish_steps(struct view *view)
{
	for (struct step **link = &view->steps; *link;) {
		if (parent_of(view, *link))
			finish_step(view, link);
		else
			link = &(*link)->next;
	}
	while (view->steps)
		finish_step(view, &view->steps);
}

static void on_tool_call(struct view *view, const struct tool_call *call)
{
	view_finish_text(view);
	if (str_eq(call->name, "plan") || !call->call)
		return;

	struct step *step = *step_for_command(view, NULL, call->task);

	step->call = xstrdup(call->call);
	step_called(step, call);
}

static void on_task_started(struct view *view, const struct task_started *started, int64_t now_ms)
{
	struct step *step = *find_call(view, started->call);

	if (step && step->state == STEP_WAITING)
		step_delegated(step, started, now_ms);
}

static void on_tool_result(struct view *view, const struct tool_result *result, int64_t now_ms)
{
	struct step **link = find_call(view, result->call);

	if (!*link)
		return;
	step_answered(*link, result, now_ms);
	finish_step(view, link);
}

static void on_command_started(struct view *view, const struct command_started *started, int64_t now_ms)
{
	if (str_eq(started->tool, "instructions") && started->level == LEVEL_A)
		return;

	struct step *step = *step_for_command(view, started->call, started->task);

	step->started_ms = now_ms;
	step_started(step, started, view->workspace);
}

static void on_job_ended(struct view *view, const struct command_ended *ended)
{
	struct step *job = *find_command(&view->past, ended->command);
	OWNED(buf) struct buf how = {0};

	if (ended->denials.n)
		view_note(view, view->palette->yellow, "! The sandbox denied job %" PRId64 ": %s %s%s", ended->command,
		          cap_kind_name(ended->denials.at->kind), ended->denials.at->target ?: "",
		          ended->denials.n > 1 ? ", and more" : "");
	if (!job || !job->is_job || ended->running)
		return;
	job->is_job = false;
	step_describe_end(&how, ended);
	view_note(view, view->palette->dim, "Job %" PRId64 " has ended%s%s.", ended->command, how.n ? ": " : "",
	          buf_text(&how));
}

static void on_command_ended(struct view *view, const struct command_ended *ended)
{
	struct step **link = find_command(&view->steps, ended->command);

	if (!*link) {
		on_job_ended(view, ended);
		return;
	}
	step_ended(*link, ended);
	if (!(*link)->call)
		finish_step(view, link);
}

static void on_command_refused(struct view *view, const struct command_refused *refused)
{
	struct step **link = step_for_command(view, refused->call, refused->task);

	step_refused(*link, refused);
	if (!(*link)->call)
		finish_step(view, link);
}

/* The menu takes the place of the live lines, so what the command has printed goes above its question. */
static void on_question(struct view *view, const struct question *question, int64_t now_ms)
{
	struct step *step = question->command && question->id ? *find_command(&view->steps, question->command) : NULL;

	if (!step)
		return;
	step_held(step, question, now_ms);
	if (!step->output.n)
		return;
	view_begin_part(view, PART_STEP);
	step_show(step, style_of(view, now_ms), &view->transcript);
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

void view_step_event(struct view *view, const struct client_event *event, int64_t now_ms)
{
	struct step *step;

	if (event->tool_call)
		on_tool_call(view, event->tool_call);
	else if (event->task_started)
		on_task_started(view, event->task_started, now_ms);
	else if (event->tool_result)
		on_tool_result(view, event->tool_result, now_ms);
	else if (event->command_started)
		on_command_started(view, event->command_started, now_ms);
	else if (event->command_output && (step = *find_command(&view->steps, event->command_output->command)))
		step_output(step, event->command_output);
	else if (event->command_diff && (step = *find_command(&view->steps, event->command_diff->command)))
		step_diffed(step, event->command_diff);
	else if (event->command_ended)
		on_command_ended(view, event->command_ended);
	else if (event->command_refused)
		on_command_refused(view, event->command_refused);
	else if (event->question)
		on_question(view, event->question, now_ms);
	else if (event->question_closed)
		on_question_closed(view, event->question_closed, now_ms);
}

void view_live_steps(const struct view *view, const char *spinner, int64_t now_ms, struct buf *out)
{
	struct step_style style = {view->palette, view_width(view), spinner, now_ms, .live = true}, nested = style;

	nested.nested = true;
	EACH_LINKED (step, view->steps) {
		if (parent_of(view, step))
			continue;
		step_show(step, style, out);
		EACH_LINKED (child, step->names ? view->steps : NULL)
			if (parent_of(view, child) == step)
				step_show(child, nested, out);
	}
}

const struct step *view_running_command(const struct view *view)
{
	const struct step *latest = NULL;

	EACH_LINKED (step, view->steps)
		if (step->state == STEP_RUNNING && step_is_command(step))
			latest = step;
	return latest;
}
