/* Gathers a reply's text, calls and reasoning, within limits. */
#include "brain/providers/draft.h"

#include "common/tools.h"

#include <sodium.h>

#include "brain/providers/dialogue.h"
#include "common/text.h"

#define MAX_ID 64

static const char THINK_OPEN[] = "<think>", THINK_CLOSE[] = "</think>", SPACE[] = " \t\r\n";

static bool fits(struct draft *draft, size_t n)
{
	draft->size += n;
	return draft->size <= DRAFT_MAX_BYTES ||
	       fault_set(&draft->fault, FAULT_FATAL, "the reply is over %d MiB", (int)(DRAFT_MAX_BYTES / MIB));
}

void draft_add(struct draft *draft, struct buf *to, struct bytes piece)
{
	if (piece.n > 0 && fits(draft, piece.n))
		text_repair(to, piece);
}

static void add_and_tell(struct draft *draft, struct buf *to, struct bytes piece, void (*tell)(void *, const char *))
{
	size_t before = to->n;

	draft_add(draft, to, piece);
	if (tell && to->n > before)
		tell(draft->arg, to->at + before);
}

void draft_text(struct draft *draft, struct bytes piece)
{
	add_and_tell(draft, &draft->text, piece, draft->ops ? draft->ops->text : NULL);
}

void draft_thought(struct draft *draft, struct bytes piece)
{
	add_and_tell(draft, &draft->thought, piece, draft->ops ? draft->ops->reasoning : NULL);
}

/* Waits for the tag only through a little white space, so that the work stays linear. */
static void seek_opening(struct draft *draft)
{
	const char *start = buf_text(&draft->held) + strspn(buf_text(&draft->held), SPACE);

	if (str_starts(start, THINK_OPEN)) {
		buf_drop(&draft->held, (size_t)(start - draft->held.at) + strlen(THINK_OPEN));
		draft->think = THINK_INSIDE;
	} else if (str_starts(start, THINK_CLOSE)) { /* the template opened the block, and the model left it empty */
		buf_drop(&draft->held, (size_t)(start - draft->held.at) + strlen(THINK_CLOSE));
		draft->think = THINK_AFTER;
	} else if ((!str_starts(THINK_OPEN, start) && !str_starts(THINK_CLOSE, start)) ||
	           draft->held.n > 2 * sizeof(THINK_OPEN)) {
		draft->think = THINK_OVER;
	}
}

static void seek_closing(struct draft *draft)
{
	const char *held = buf_text(&draft->held);
	const char *closing = strstr(held, THINK_CLOSE), *last = strrchr(held, '<');
	const char *end = closing ? closing : (last && str_starts(THINK_CLOSE, last) ? last : held + draft->held.n);
	size_t n = (size_t)(end - held);

	draft_thought(draft, (struct bytes){held, n});
	buf_drop(&draft->held, n + (closing ? strlen(THINK_CLOSE) : 0));
	if (closing)
		draft->think = THINK_AFTER;
}

void draft_tagged_text(struct draft *draft, struct bytes piece)
{
	if (piece.n == 0)
		return;
	text_repair(&draft->held, piece);
	if (draft->think == THINK_UNDECIDED)
		seek_opening(draft);
	if (draft->think == THINK_INSIDE)
		seek_closing(draft);
	if (draft->think == THINK_AFTER) {
		buf_drop(&draft->held, strspn(buf_text(&draft->held), SPACE));
		draft->think = draft->held.n > 0 ? THINK_OVER : THINK_AFTER;
	}
	if (draft->think == THINK_OVER)
		draft_flush(draft);
}

void draft_flush(struct draft *draft)
{
	(draft->think == THINK_INSIDE ? draft_thought : draft_text)(draft, buf_bytes(&draft->held));
	buf_truncate(&draft->held, 0);
}

struct part *draft_part(struct draft *draft, int64_t index)
{
	if (draft->parts.n == STEP_MAX_CALLS) {
		fault_set(&draft->fault, FAULT_FATAL, "the reply has over %d calls and blocks", STEP_MAX_CALLS);
		return draft->parts.at[draft->parts.n - 1];
	}

	struct part *part = arena_alloc(&draft->arena, sizeof(*part));

	part->index = index;
	part->event = draft->events;
	*LIST_PUSH(&draft->arena, draft->parts) = part;
	return part;
}

static bool id_is_usable(const struct draft *draft, const char *id)
{
	if (!*id || strlen(id) > MAX_ID)
		return false;
	FOR_EACH (part, draft->parts)
		if (str_eq((*part)->id, id))
			return false;
	EACH_ITEM (message, draft->messages)
		EACH_ITEM (call, json_object_get(message, "calls"))
			if (wire_is(call, "id", id))
				return false;
	return true;
}

static const char *invented_id(struct arena *arena)
{
	char seed[16], *id = arena_alloc(arena, CALL_ID_SIZE);

	randombytes_buf(seed, sizeof(seed));
	call_id_from((struct bytes){seed, sizeof(seed)}, id);
	return id;
}

struct part *draft_call(struct draft *draft, int64_t index, const char *wire_id, const char *name)
{
	struct part *call = draft_part(draft, index);

	call->wire_id = arena_text(&draft->arena, wire_id);
	call->id = !draft->fault.kind && id_is_usable(draft, wire_id) ? call->wire_id : invented_id(&draft->arena);
	draft_add(draft, &call->name, bytes_of(name));
	return call;
}

struct part *draft_find(const struct draft *draft, int64_t index)
{
	for (size_t i = draft->parts.n; i > 0; i--)
		if (draft->parts.at[i - 1]->index == index)
			return draft->parts.at[i - 1];
	return NULL;
}

void draft_arguments(struct draft *draft, struct part *call, const json_t *arguments)
{
	OWNED(buf) struct buf text = {0};
	size_t before = call->body.n;

	if (json_is_string(arguments)) {
		draft_add(draft, &call->body, wire_bytes(arguments, ""));
	} else if (arguments && !(json_is_object(arguments) && json_object_size(arguments) == 0)) {
		json_append(&text, arguments);
		draft_add(draft, &call->body, buf_bytes(&text));
	}
	if (call->body.n > before)
		call->last_piece = before;
	if (before == 0)
		call->first_piece = call->body.n;
}

json_t *draft_reasoning(struct draft *draft)
{
	if (!draft->reasoning)
		draft->reasoning = json_array();
	return draft->reasoning;
}

void draft_finish(struct draft *draft, const char *reason, const struct stop_reason *table)
{
	if (!*reason)
		return;
	draft->finished = true;
	for (; table->reason; table++)
		if (str_eq(table->reason, reason))
			draft->stop = table->stop;
	if (draft->stop == MODEL_FAILED || draft->stop == MODEL_GARBLED || draft->stop == MODEL_OVERFLOW) {
		OWNED(buf) struct buf shown = {0};

		text_visible_line(&shown, bytes_of(reason));
		fault_set(&draft->fault,
		          draft->stop == MODEL_FAILED    ? FAULT_PASSING
		          : draft->stop == MODEL_GARBLED ? FAULT_GARBLED
		                                         : FAULT_OVERFLOW,
		          "the reply ended with %s", shown.at);
	}
}

static json_t *calls_of(const struct draft *draft)
{
	json_t *calls = json_array();

	FOR_EACH (each, draft->parts) {
		const struct part *part = *each;
		const char *arguments = buf_text(&part->body);

		if (part->id)
			json_array_append_new(calls, WIRE("{ss ss ss}", "id", part->id, "name", buf_text(&part->name),
			                                  "arguments",
			                                  arguments[strspn(arguments, SPACE)] ? arguments : "{}"));
	}
	return calls;
}

json_t *draft_message(const struct draft *draft, const char *origin)
{
	OWNED(json) json_t *calls = calls_of(draft);
	bool whole = draft->stop == MODEL_COMPLETE;

	return WIRE("{ss ss sO* so sO*}", "role", "assistant", "text", buf_text(&draft->text), "calls",
	            whole && json_array_size(calls) > 0 ? calls : NULL, "origin", json_of_text(origin), "reasoning",
	            whole ? draft->reasoning : NULL);
}

void part_release(struct part *part)
{
	buf_release(&part->name);
	buf_release(&part->body);
	buf_release(&part->signature);
	json_release(&part->native);
}

void draft_release(struct draft *draft)
{
	FOR_EACH (part, draft->parts)
		part_release(*part);
	buf_release(&draft->text);
	buf_release(&draft->thought);
	buf_release(&draft->held);
	json_decref(draft->reasoning);
	arena_release(&draft->arena);
	*draft = (struct draft){0};
}
