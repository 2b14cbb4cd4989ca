/* A turn's first message: the user's words and images, after waldo's notes. */
#include "brain/briefing.h"
#include "brain/grants_note.h"
#include "brain/prefix.h"
#include "brain/session/rewind.h"
#include "brain/turn.h"
#include "common/image.h"
#include "common/prompts.h"

#define REVIEWING "reviewing"

extern const char brain_data_planning_txt[];

static const char shell_note[] = "[The user ran the next command themselves. It is no request to you.]";

static bool is_named(const struct think *think)
{
	return think->kind != TURN_SHELL && think->prompt && prompt_name_length(think->prompt);
}

static const char *text_of(const struct open_turn *turn, const char *words)
{
	const struct think *think = &turn->scope.think;
	const char *mode = think->kind == TURN_PLAN ? brain_data_planning_txt
	                   : think->read_only       ? "[For this request the workspace is read-only.]\n"
	                                            : "";

	return arena_format(&turn->scope.call->arena, "%s%s%s", buf_text(&turn->notes), mode, words);
}

static const char *typed(const struct think *think)
{
	if (think->kind == TURN_SHELL)
		return shell_note;
	return !str_empty(think->prompt) ? think->prompt : think->images.n ? "See the image." : "Go on with the task.";
}

/* One that a provider refuses would fail every later request of the conversation. */
static bool add_images(json_t *message, struct image_list images, json_t *checked, struct arena *arena, struct err *err)
{
	OWNED(json) json_t *list = json_array();

	FOR_EACH (image, images) {
		const char *type = image_type(image->data);

		if (!type || image->data.n > IMAGE_MAX_BYTES)
			return err_set(err, ERR_INVALID,
			               "an image must be a PNG, JPEG, GIF or WebP file of at most 3.75 MiB");
		json_array_append_new(list,
		                      json_pack("{ss ss}", "type", type, "data", arena_base64(arena, image->data)));
	}
	json_array_extend(list, checked);
	if (json_array_size(list))
		json_object_set(message, "images", list);
	return true;
}

static bool admits(struct open_turn *turn, const char *text, struct err *err)
{
	if (!turn->window.model)
		return true;
	prefix_set(turn);
	return window_admits(&turn->window, text, err);
}

/* Going on with a task is no new request: a summary keeps the last real one, a rewind goes back to that, and a
 * review stays read-only. */
static bool store(struct open_turn *turn, const char *words, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const struct think *think = &turn->scope.think;
	struct conversation *conversation = turn->scope.session->conversation;
	const char *grants = grants_note(conversation, think, &arena);
	bool was_review = !str_empty(conversation_recall(conversation, REVIEWING));
	bool is_new = !str_empty(think->prompt) || think->images.n;

	buf_puts(&turn->notes, rewind_notes(conversation));
	FOR_EACH (note, think->notes)
		buf_printf(&turn->notes, "[%s]\n", *note);

	const char *notes = arena_text(&arena, buf_text(&turn->notes));

	buf_puts(&turn->notes, grants);
	if (!is_new)
		turn->scope.agent.looks_only = was_review;

	const char *text = text_of(turn, words);
	OWNED(json) json_t *message = message_from_user(text);

	if (is_new && think->kind != TURN_SHELL)
		json_object_set_new(message, "prompt", json_true());
	turn->prompt_stored = add_images(message, think->images, turn->namer.images, &arena, err) &&
	                      admits(turn, text, err) && conversation_add(conversation, message, err);
	return turn->prompt_stored && grants_note_told(conversation, grants, err) &&
	       (was_review == turn->scope.agent.looks_only ||
	        conversation_remember(conversation, REVIEWING, bytes_of(was_review ? "" : "yes"), err)) &&
	       rewind_mark(conversation, think, is_new, notes, err);
}

bool prompt_store(struct open_turn *turn, struct err *err)
{
	const struct think *think = &turn->scope.think;

	if (think->kind == TURN_COMMAND && !is_named(think))
		return err_set(err, ERR_INVALID, "expected a /name");
	if (think->kind == TURN_SHELL && str_empty(think->prompt))
		return err_set(err, ERR_INVALID, "expected a command line");
	return is_named(think) || store(turn, typed(think), err);
}

static void converse(struct open_turn *turn, const char *words)
{
	struct conversation *conversation = turn->scope.session->conversation;
	struct err err;
	bool ready = turn->prompt_stored || store(turn, words, &err);
	size_t before = turn->notes.n;

	ready = ready && (!turn->briefing || briefing_take(conversation, turn->briefing, &turn->notes, &err)) &&
	        (turn->notes.n == before || conversation_reword(conversation, text_of(turn, words), &err));
	prefix_set(turn);
	if (ready && window_adopt_prefix(&turn->window, &err))
		steps_start(turn);
	else
		turn_end(turn, ENDING_FAILED, err.text);
}

/* "/tmp is full" names nothing, and is a prompt unless the client said that it is a command. */
static void on_expanded(void *arg, enum naming naming, const char *text)
{
	struct open_turn *turn = arg;
	const struct think *think = &turn->scope.think;

	if (naming == NAMED_PROMPT || (naming == NAMED_NOTHING && think->kind != TURN_COMMAND)) {
		converse(turn, naming == NAMED_PROMPT ? text : think->prompt);
	} else if (naming == NAMED_ANSWER) {
		call_emit(turn->scope.call, MSG(text, text));
		buf_puts(&turn->answer, text);
		turn_end(turn, ENDING_DONE, NULL);
	} else {
		turn_end(turn, ENDING_FAILED, text);
	}
}

void prompt_complete(struct open_turn *turn)
{
	turn->namer =
	        (struct namer){&turn->scope, turn->briefing ? turn->briefing->skills : (struct named_prompt_list){0},
	                       on_expanded, turn};
	named_announce(&turn->namer);
	if (is_named(&turn->scope.think))
		named_expand(&turn->namer);
	else
		converse(turn, typed(&turn->scope.think));
}
