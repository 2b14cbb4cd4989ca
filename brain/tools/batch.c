/* Runs the tool calls of one reply, in their order; only sub-agents, and those that change nothing, overlap. */
#include "brain/tools/batch.h"

#include "brain/tools/catalogue.h"
#include "brain/tools/tools.h"

#define MAX_EVENT_BYTES (4 * MIB) /* of arguments, so that the event fits a frame */
#define MAX_CAUSE_BYTES 300

static const char not_run[] = "Not run: the turn ended first.";

struct batch {
	struct scope *scope;
	json_t *calls;
	const struct batch_ops *ops;
	void *arg;

	struct use *uses; /* one for each call */
	size_t started;
	struct use *running[BATCH_MAX_RUNNING];
	size_t running_count;
	bool starting; /* batch_run or the like is on the stack */
	bool halted;
	struct buf held_back; /* why no more changes are made; empty while they are */
	struct batch_summary summary;
};

struct batch *batch_new(struct scope *scope, const json_t *offered, json_t *calls, const struct batch_ops *ops,
                        void *arg)
{
	struct batch *batch = xalloc(sizeof(*batch));

	*batch = (struct batch){scope, json_incref(calls), ops, arg, .summary.all_failed = true};
	batch->uses = xalloc((json_array_size(calls) + 1) * sizeof(*batch->uses));
	EACH_ITEM (call, calls) {
		struct use *use = &batch->uses[call_index];
		struct err err;

		*use = (struct use){scope, .name = member_bytes(call, "name").at, .batch = batch};
		use->id = arena_format(&use->arena, "%s%s", scope->call_prefix ?: "", member_bytes(call, "id").at);
		use->given = member_bytes(call, "arguments");
		catalogue_resolve(use);
		if (!tools_prepare(use, offered, use->given, &err)) {
			buf_puts(&use->text, err.text);
			catalogue_advise(use, offered);
		}
	}
	return batch;
}

json_t *batch_as_taken(const struct batch *batch)
{
	json_t *calls = json_array();

	for (const struct use *use = batch->uses; use < batch->uses + json_array_size(batch->calls); use++)
		if (use->start)
			json_array_append_new(calls,
			                      json_pack("{ss sO}", "name", use->name, "arguments", use->arguments));
	return calls;
}

static json_t *call_of(const struct use *use)
{
	return json_array_get(use->batch->calls, (size_t)(use - use->batch->uses));
}

static uint64_t hash_of(const struct use *use)
{
	OWNED(mem) char *sorted = use->start ? json_dumps(use->arguments, JSON_SORT_KEYS | JSON_COMPACT) : NULL;
	uint64_t hash = hash_more(0, bytes_of(use->name));

	hash = hash_more(hash, sorted ? bytes_of(sorted) : use->given);
	hash = hash_more(hash, member_bytes(json_array_get(use->images, 0), "data"));
	return hash_more(hash, buf_bytes(&use->text));
}

static void hold_back(const struct use *cause)
{
	struct buf *why = &cause->batch->held_back;

	buf_puts(why, "Not run: an earlier call of this reply was refused or cut short, and this one may count on it. "
	              "Call it again if it is still right. The earlier result was:\n");
	text_abridge(why, buf_bytes(&cause->text), MAX_CAUSE_BYTES);
}

static void deliver(struct use *use, bool failed, bool announced)
{
	struct batch *batch = use->batch;
	OWNED(json) json_t *message = message_answering(call_of(use), failed, buf_bytes(&use->text));

	if (use->images)
		json_object_set(message, "images", use->images);
	batch->summary.hash += hash_of(use);
	batch->summary.all_failed &= failed;
	batch->summary.progress |= use->progress;
	if ((use->stopped || !use->start) && !tools_only_look(use->name) && !batch->held_back.n)
		hold_back(use);
	batch->halted |= !batch->ops->result(batch->arg, message);
	if (announced)
		call_emit(batch->scope->call,
		          MSG(tool_result, .call = use->id, .failed = failed, .text = json_text_at(message, "text"),
		              .task = batch->scope->agent.task));
	if (use->release)
		use->release(use);
	json_decref(use->arguments);
	json_decref(use->images);
	buf_release(&use->text);
	arena_release(&use->arena);
}

static void give_up(struct use *use, const char *why, bool announced)
{
	buf_truncate(&use->text, 0);
	buf_puts(&use->text, why);
	deliver(use, true, announced);
}

static bool may_start(const struct batch *batch, const struct use *use)
{
	if (batch->halted || batch->scope->shared->stopping)
		return false;
	return !batch->running_count ||
	       (batch->running_count < BATCH_MAX_RUNNING && tools_overlap(use->name, batch->running[0]->name));
}

/* Hands answers each request of a turn that is stopping, with what its command had printed. */
static bool is_worth_waiting(const struct batch *batch)
{
	for (size_t i = 0; i < batch->running_count; i++) {
		const struct use *use = batch->running[i];

		if (!batch->scope->shared->stopping || use->interrupt || (use->request && !use->plugin))
			return true;
	}
	return false;
}

static void start(struct use *use)
{
	struct batch *batch = use->batch;
	OWNED(buf) struct buf taken = {0}, arguments = {0};

	if (use->start)
		json_append(&taken, use->arguments);
	text_abridge(&arguments, use->start ? buf_bytes(&taken) : use->given, MAX_EVENT_BYTES);
	call_emit(batch->scope->call, MSG(tool_call, .call = use->id, .name = use->name,
	                                  .arguments = buf_text(&arguments), .task = batch->scope->agent.task));
	if (!use->start) {
		deliver(use, true, true);
	} else if (batch->held_back.n && !tools_only_look(use->name)) {
		give_up(use, batch->held_back.at, true);
	} else {
		batch->running[batch->running_count++] = use;
		use->start(use);
	}
}

void batch_run(struct batch *batch)
{
	size_t count = json_array_size(batch->calls);

	batch->starting = true;
	while (batch->started < count && may_start(batch, &batch->uses[batch->started]))
		start(&batch->uses[batch->started++]);
	batch->starting = false;
	if (batch->halted || !is_worth_waiting(batch)) {
		struct batch_summary summary = batch->summary;

		batch->ops->done(batch->arg, &summary);
	}
}

void batch_stop(struct batch *batch)
{
	batch->starting = true;
	for (size_t i = batch->running_count; i--;)
		if (batch->running[i]->interrupt)
			batch->running[i]->interrupt(batch->running[i]);
	batch_run(batch);
}

void batch_overrule(struct batch *batch)
{
	buf_truncate(&batch->held_back, 0);
	buf_puts(&batch->held_back, "Not run: the user has since said what to do instead.");
}

void use_finish(struct use *use, bool failed)
{
	struct batch *batch = use->batch;

	for (size_t i = 0; i < batch->running_count; i++)
		if (batch->running[i] == use)
			batch->running[i] = batch->running[--batch->running_count];
	use->stopped |= use->taken_back;
	deliver(use, failed || use->taken_back, true);
	if (!batch->starting)
		batch_run(batch);
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	batch->starting = true;
	while (batch->running_count) {
		struct use *use = batch->running[0];

		if (use->request)
			conn_forget(batch->scope->hands, use->request);
		use_interrupted(use);
	}
	for (size_t i = batch->started; i < json_array_size(batch->calls); i++)
		give_up(&batch->uses[i], not_run, false);
	json_decref(batch->calls);
	buf_release(&batch->held_back);
	free(batch->uses);
	free(batch);
}
