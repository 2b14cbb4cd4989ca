/* Sees a request through: tries it, mends it, waits, or moves to the fallback. */
#include "brain/providers/model.h"

#include <sodium.h>

#include "brain/providers/address.h"
#include "brain/providers/attempt.h"
#include "brain/providers/body.h"
#include "brain/providers/pool.h"

#define MANNERS_KEPT_MS ((int64_t)60 * 60 * 1000)
#define MAX_MENDS 12 /* for one request; two complaints can undo each other */

/* Ollama sends nothing while it loads a model, reads the prompt or waits for the end of a call. */
#define OLLAMA_PATIENCE 12
#define OLLAMA_PORT 11434

/* An endpoint, and what this turn has learnt about it. */
struct target {
	struct model_access *access;
	const struct endpoint *endpoint; /* that of `access` */
	const struct provider *provider;
	struct model_record *record;
	const char *origin;
	struct manners manners;
	struct model_facts facts;
	int64_t window;
	bool answered;
	struct playback playback;
};

struct model {
	struct model_pool *pool;
	const struct think *turn;
	const struct settings *settings;
	struct {
		struct target *at;
		size_t n;
	} targets;
	struct target *target; /* in use; a turn that has moved on does not move back */
	struct model *parent;  /* whose script it plays on */
	struct arena arena;

	const char *system;
	json_t *tools, *messages;
	struct model_ops ops;
	void *arg;
	struct timer *next_try;
	struct model_attempt attempt;
	int64_t retries, mends;
	bool key_is_fresh; /* it was fetched for this try */
	struct request_body body;
	bool outdated; /* that body is; a transfer may still be reading it */
};

int64_t model_window(const struct model *model)
{
	return model->target->window;
}

static int64_t least(int64_t value, int64_t limit)
{
	return limit > 0 && limit < value ? limit : value;
}

static int64_t reply_room(const struct model *model, const struct manners *manners)
{
	const struct target *target = model->target;
	int64_t set = model->settings->reply_tokens;
	int64_t wanted = set > 0 ? set : target->facts.reply ?: target->provider->usual_reply;

	return least(least(wanted, target->window / (set > 0 ? 2 : 4)), manners->most_reply);
}

int64_t model_reply_room(const struct model *model)
{
	return reply_room(model, &model->target->manners);
}

void model_know(struct model *model, size_t endpoint, const struct model_facts *facts)
{
	struct target *target = &model->targets.at[endpoint];

	target->facts = *facts;
	if (facts->no_images)
		target->manners.flags |= MANNER_NO_IMAGES;
	if (facts->window > 0 && model->settings->context_tokens == 0)
		target->window = facts->window;
	model->outdated = true;
}

static void model_cancel(struct model *model)
{
	timer_stop(model->next_try);
	attempt_release(&model->attempt);
	if (model->target)
		access_cancel(model->target->access);
	json_release(&model->messages);
}

/* The callback may close the model. */
static void deliver(struct model *model, struct model_reply *reply)
{
	model_cancel(model);
	model->ops.done(model->arg, reply);
	json_decref(reply->message);
}

static void succeed(struct model *model)
{
	const struct draft *draft = &model->attempt.reader.draft;
	struct target *target = model->target;
	struct model_reply reply = {draft->stop, draft_message(draft, target->origin), draft->usage,
	                            .endpoint = (size_t)(target - model->targets.at)};

	if (target->manners.flags & MANNER_NO_OLD_REASONING)
		json_object_set_new(reply.message, "fresh", json_true());
	target->manners.flags &= ~(unsigned)MANNER_NO_OLD_REASONING;
	target->record->breaker = (struct breaker){0};
	if (model->mends > 0) {
		target->record->manners = manners_lasting(target->manners);
		target->record->manners_until = clock_ms() + MANNERS_KEPT_MS;
	}
	target->answered = true;
	deliver(model, &reply);
}

static void fail(struct model *model, const struct fault *fault)
{
	struct model_reply reply = {fault->kind == FAULT_OVERFLOW ? MODEL_OVERFLOW : MODEL_FAILED};

	if (fault->window > 0 && fault->window < model->target->window)
		model->target->window = fault->window;
	fault_explain(fault, model->target->endpoint, true, &reply.err);
	fault_explain(fault, model->target->endpoint, false, &reply.cause);
	reply.fault = fault_name(fault);
	deliver(model, &reply);
}

static PRINTF(4, 5) void notify(struct model *model, const char *kind, const char *cause, const char *action, ...)
{
	OWNED(buf) struct buf text = {0};

	buf_printf(&text, "%s; ", cause);
	BUF_ADD_FORMATTED(&text, action);
	if (model->ops.notice)
		model->ops.notice(model->arg, kind, text.at);
}

static bool has_fallback(const struct model *model)
{
	return model->target + 1 < model->targets.at + model->targets.n;
}

static void fall_back(struct model *model, const char *cause)
{
	model->target++;
	request_body_release(&model->body);
	model->retries = model->mends = 0;
	notify(model, "fallback", cause, "moving to %s", model->target->origin);
}

static const char *wanted_effort(const struct model *model)
{
	return model->target->facts.no_reasoning ? NULL : model->settings->reasoning;
}

/* The caller releases its dialogue, which is of the messages past `from`. */
static struct prompt prompt_of(const struct model *model, const struct manners *manners, size_t from,
                               struct arena *arena)
{
	const struct target *target = model->target;
	struct dialogue_reader reader = {target->origin, manners->flags};

	return (struct prompt){target->endpoint,
	                       model->turn->session,
	                       model->system,
	                       model->tools,
	                       dialogue_build(model->messages, from, &reader, arena),
	                       target->window,
	                       reply_room(model, manners),
	                       manners_effort(manners, wanted_effort(model)),
	                       manners->flags};
}

static json_t *written_in(const struct model *model, const struct manners *manners)
{
	OWNED(arena) struct arena arena = {0};
	struct prompt prompt = prompt_of(model, manners, 0, &arena);
	json_t *written = model->target->provider->write(&prompt);

	dialogue_release(&prompt.dialogue);
	return written;
}

static bool manners_matter(void *arg, const struct manners *manners)
{
	const struct model *model = arg;
	OWNED(json) json_t *now = written_in(model, &model->target->manners), *then = written_in(model, manners);

	return !json_equal(now, then);
}

/* Whether the request is now written in another way, which the server may take. */
static bool mend(struct model *model, const struct fault *fault, const char *cause)
{
	struct complaint complaint = {fault->complaint, fault->kind == FAULT_PASSING, wanted_effort(model),
	                              model_reply_room(model)};
	const char *done = model->mends < MAX_MENDS
	                           ? manners_mend(&model->target->manners, &complaint, manners_matter, model)
	                           : NULL;

	if (done) {
		model->mends++;
		notify(model, "retry", cause, "trying again %s", done);
	}
	return done != NULL;
}

/* The wait before the next try, on this endpoint or the next, or -1 if there is to be none. */
static int64_t recover(struct model *model, const struct fault *fault, const char *cause)
{
	const struct settings *settings = model->settings;

	if (mend(model, fault, cause))
		return 0;
	if (fault->kind == FAULT_KEY && model->target->endpoint->key_command && !model->key_is_fresh) {
		model->target->access->has_credentials = false; /* it may have expired */
		return 0;
	}
	if (fault->kind != FAULT_PASSING && fault->kind != FAULT_UNREACHABLE)
		return -1;

	struct retry_state state = {model->retries++, settings->model_retries, settings->model_retry_ms,
	                            model->target->answered};
	int64_t wait = retry_wait(fault, &state, randombytes_random());

	if (has_fallback(model)) {
		struct breaker *breaker = &model->target->record->breaker;

		breaker_fail(breaker, clock_ms());
		if (wait < 0 || breaker_is_open(breaker, clock_ms())) {
			breaker_trip(breaker, clock_ms(), fault->wait_ms);
			fall_back(model, cause);
			return 0;
		}
	}
	if (wait >= 0)
		notify(model, "retry", cause, "trying again in %.1f s (%lld of %lld)", (double)wait / 1000,
		       (long long)model->retries, (long long)settings->model_retries);
	return wait;
}

/* The same request would often garble the same way, so the model is told instead. */
static void hand_back(struct model *model, const struct fault *fault, const char *cause)
{
	struct model_reply reply = {MODEL_GARBLED, WIRE("{ss ss}", "role", "assistant", "text", ""),
	                            model->attempt.reader.draft.usage, (size_t)(model->target - model->targets.at)};

	fault_quote(fault, model->target->endpoint, &reply.err);
	notify(model, "retry", cause, "telling the model");
	deliver(model, &reply);
}

static void on_attempt_done(void *arg)
{
	struct model *model = arg;
	struct fault fault = model->attempt.reader.draft.fault;
	struct err cause;

	if (fault.kind == FAULT_NONE) {
		succeed(model);
		return;
	}
	fault_explain(&fault, model->target->endpoint, false, &cause);
	if (fault.kind == FAULT_GARBLED) {
		hand_back(model, &fault, cause.text);
		return;
	}
	attempt_release(&model->attempt);

	int64_t wait = recover(model, &fault, cause.text);

	request_body_release(&model->body);
	model->key_is_fresh = false;
	if (wait < 0)
		fail(model, &fault);
	else
		timer_set(model->next_try, wait);
}

static int64_t stall_ms(const struct model *model)
{
	bool ollama = model->target->provider == &ollama_provider || model->target->endpoint->port == OLLAMA_PORT;

	return model->settings->model_stall_seconds * 1000 * (ollama ? OLLAMA_PATIENCE : 1);
}

/* False with `err` set if a script failed; true with no transfer if one played. */
static bool begin(struct model *model, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct target *target = model->target;
	int64_t index = target - model->targets.at;
	struct prompt prompt = prompt_of(model, &target->manners, model->body.covered, &arena);
	UNUSED OWNED(dialogue) struct dialogue dialogue = prompt.dialogue;

	model->body.covered = json_array_size(model->messages);
	model->attempt = (struct model_attempt){on_attempt_done,
	                                        model,
	                                        stall_ms(model),
	                                        {target->provider, {model->messages, &model->ops, model->arg}},
	                                        {&model->pool->http, target->access->dial}};
	if (target->provider->play)
		return target->provider->play(&prompt, &(model->parent ?: model)->targets.at[index].playback,
		                              &model->attempt.reader.draft, err);
	request_body_extend(&model->body, target->provider, prompt);

	struct http_request request =
	        address_request(target->access, address_of_reply(target->provider, target->endpoint, &arena),
	                        buf_bytes(&model->body.text), &arena);

	attempt_start(&model->attempt, target->endpoint, &request);
	return true;
}

static void on_key(void *arg, const struct err *err)
{
	struct model *model = arg;

	model->key_is_fresh = true;
	if (err)
		deliver(model, &(struct model_reply){MODEL_FAILED, .err = *err});
	else
		timer_set(model->next_try, 0);
}

static void on_next_try(void *arg)
{
	struct model *model = arg;
	struct model_reply failure = {MODEL_FAILED};

	if (has_fallback(model) && breaker_is_open(&model->target->record->breaker, clock_ms())) {
		OWNED(mem) char *cause = xformat("%s has been failing", model->target->endpoint->base_url);

		fall_back(model, cause);
	}
	if (!access_is_ready(model->target->access))
		access_renew(model->target->access, on_key, model);
	else if (!begin(model, &failure.err))
		deliver(model, &failure);
	else if (!model->attempt.transfer.easy)
		succeed(model);
}

void model_ask(struct model *model, const struct model_request *request, const struct model_ops *ops, void *arg)
{
	model_cancel(model);

	/* Providers merge neighbours of one role, and pair results with calls. Neither crosses the start of a reply. */
	if (!request->continues || model->outdated || model->target->provider->rewrites ||
	    !wire_is(json_array_get(request->messages, model->body.covered), "role", "assistant") ||
	    wire_is(json_array_get(request->messages, model->body.covered - 1), "role", "assistant"))
		request_body_release(&model->body);
	model->outdated = model->key_is_fresh = false;
	model->system = request->system;
	model->tools = json_array_size(request->tools) > 0 ? request->tools : NULL;
	model->messages = json_incref(request->messages);
	model->ops = *ops;
	model->arg = arg;
	model->retries = model->mends = 0;
	timer_set(model->next_try, 0);
}

static bool add_target(struct model *model, const struct endpoint *endpoint, struct err *err)
{
	const struct provider *provider = provider_named(endpoint->provider);
	int64_t window = model->settings->context_tokens;

	if (!provider || !endpoint->model || (!provider->play && (!endpoint->base_url || !endpoint->host)))
		return err_set(err, ERR_INVALID, "the turn's endpoint is incomplete, or its provider is unknown");

	struct model_record *record = model_pool_record(model->pool, endpoint);
	struct model_access *access = arena_alloc(&model->arena, sizeof(*access));

	*access = access_to(&model->pool->http, model->turn, model->targets.n);
	*LIST_PUSH(&model->arena, model->targets) = (struct target){
	        .access = access,
	        .endpoint = &access->endpoint,
	        .provider = provider,
	        .record = record,
	        .origin = arena_format(&model->arena, "%s/%s", endpoint->provider, endpoint->model),
	        .manners = clock_ms() < record->manners_until ? record->manners
	                                                      : manners_known(endpoint->service, endpoint->model),
	        .window = window > 0 ? window : provider->usual_window,
	};
	model->target = model->targets.at;
	return true;
}

struct model *model_open(struct model_pool *pool, const struct think *turn, const struct settings *settings,
                         struct err *err)
{
	struct model *model = xalloc(sizeof(*model));
	bool ok = (turn->endpoints.n > 0 && turn->endpoints.at->provider) ||
	          err_set(err, ERR_INVALID, "the turn names no model");

	*model = (struct model){pool, turn, settings, .next_try = timer_new(pool->http.loop, on_next_try, model)};
	FOR_EACH (endpoint, turn->endpoints)
		if (endpoint->provider)
			ok = ok && add_target(model, endpoint, err);
	if (ok)
		return model;
	model_close(model);
	return NULL;
}

struct model *model_open_child(struct model *parent, struct err *err)
{
	struct model *model = model_open(parent->pool, parent->turn, parent->settings, err);

	if (!model)
		return NULL;
	model->parent = parent;
	for (size_t i = 0; i < parent->targets.n; i++) {
		model_know(model, i, &parent->targets.at[i].facts);
		access_share(model->targets.at[i].access, parent->targets.at[i].access);
	}
	return model;
}

void model_close(struct model *model)
{
	if (!model)
		return;
	model_cancel(model);
	request_body_release(&model->body);
	timer_free(model->next_try);
	FOR_EACH (target, model->targets) {
		json_decref(target->playback.script);
		access_release(target->access);
	}
	arena_release(&model->arena);
	free(model);
}
