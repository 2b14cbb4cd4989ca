/* The tool `task`: a sub-agent. It is a turn within the turn, with a conversation of its own that is never stored. It
 * has its parent's token, so hands gives it no more authority, and counts it toward the same limits. */
#include "brain/briefing.h"
#include "brain/context.h"
#include "brain/grants_note.h"
#include "brain/prefix.h"
#include "brain/tools/batch.h"
#include "brain/tools/tool.h"
#include "brain/turn.h"
#include "common/text.h"

#define NAME_MAX_BYTES 40
#define DIGEST_TOKENS 1000

extern const char brain_data_task_txt[];

static void release(struct use *use)
{
	struct open_turn *child = use->state;

	if (!child)
		return;

	struct session *session = child->scope.session;

	use->state = NULL;
	UNLINK(use->scope->turn->tasks, child);
	turn_free(child);
	conversation_free(session->conversation);
}

static void interrupt(struct use *use)
{
	turn_interrupt(use->state);
}

void task_answer(struct open_turn *child, enum ending ending, const char *reason)
{
	struct use *use = child->task;
	const json_t *messages = child->scope.session->conversation->context;

	batch_free(child->batch);
	child->batch = NULL;
	if (ending == ENDING_DONE) {
		text_abridge(&use->text, buf_bytes(&child->answer), 2 * (size_t)use->scope->settings.output_shown);
	} else {
		use_remark(use, "the task did not finish: %s. Its last steps follow", reason);
		context_digest(&use->text, messages, json_array_size(messages), DIGEST_TOKENS);
	}
	FOR_EACH (job, child->scope.jobs)
		use_remark(use, "it started job %s, which may still run", *job);
	use->stopped = ending != ENDING_DONE && !child->scope.agent.looks_only;
	release(use);
	use_finish(use, ending != ENDING_DONE);
}

/* One line of safe text, and no other's in this turn. */
static const char *choose_name(const struct use *use)
{
	OWNED(buf) struct buf safe = {0};
	struct shared *shared = use->scope->shared;
	struct arena *arena = &use->scope->call->arena;

	text_visible_line(&safe, member_bytes(use->arguments, "name"));
	buf_truncate(&safe, text_cut(buf_bytes(&safe), NAME_MAX_BYTES));

	const char *name = arena_text(arena, buf_text(&safe));

	for (size_t n = shared->tasks.n + 1; !*name || strs_has(shared->tasks, name); n++)
		name = arena_format(arena, "%s %zu", safe.n ? safe.at : "task", n);
	strs_add(arena, &shared->tasks, name);
	return name;
}

static struct open_turn *child_of(struct use *use)
{
	struct open_turn *parent = use->scope->turn, *child = xalloc(sizeof(*child));
	const struct session *above = parent->scope.session;
	struct session *session = arena_alloc(&use->arena, sizeof(*session));

	*session = (struct session){conversation_new(NULL, above->conversation->session), above->plugins, child,
	                            above->token_scale};
	*child = (struct open_turn){parent->scope, parent->brain, {.scope = &child->scope, .arg = child}, .task = use};
	child->scope.session = session;
	child->scope.turn = child;
	child->scope.jobs = (struct strs){0};
	child->scope.call_prefix = arena_format(&use->arena, "%s/", use->id);
	child->scope.agent.task = choose_name(use);
	child->scope.agent.looks_only |= use_flag(use, "read_only");
	briefing_inherit(session->conversation, above->conversation);
	EACH_ITEM (message, parent->said)
		turn_hear(child, member_bytes(message, "text").at);
	LINK(parent->tasks, child);
	return child;
}

static bool give_job(struct open_turn *child, const char *prompt, struct err *err)
{
	struct scope *scope = &child->scope;
	struct arena *arena = &child->task->arena;
	const char *rights =
	        scope->agent.looks_only
	                ? "[You can read, search the web and run commands, but change no file and use no secret.]\n"
	        : scope->think.read_only ? "[The workspace is read-only.]\n"
	                                 : grants_note(scope->session->conversation, &scope->think, arena);
	const char *text = arena_format(arena, "%s%s%s", brain_data_task_txt, rights, prompt);
	OWNED(json) json_t *message = message_from_user(text);

	json_object_set_new(message, "prompt", json_true());
	if (!(child->window.model = model_open_child(child->task->scope->turn->window.model, err)))
		return false;
	prefix_set(child);
	return window_admits(&child->window, text, err) && conversation_add(scope->session->conversation, message, err);
}

void task_start(struct use *use)
{
	struct open_turn *child = use->state = child_of(use);
	const char *prompt = json_text_at(use->arguments, "prompt");
	struct err err;

	use->interrupt = interrupt;
	use->release = release;
	if (!give_job(child, prompt, &err)) {
		use_refused(use, &err);
		return;
	}
	call_emit(use->scope->call,
	          MSG(task_started, use->id, child->scope.agent.task, prompt, child->scope.agent.looks_only));
	steps_start(child);
}
