/* Sees a request through: tries it, mends it, waits, or moves to the fallback. */
#include "brain/providers/model.h"

#include <sodium.h>

#include "brain/providers/attempt.h"
#include "brain/providers/pool.h"

/* An endpoint, and what this turn has learnt about it. */
struct target {
	const struct endpoint *endpoint;
	const struct provider *provider;
	struct breaker *breaker;
	struct dialogue_reader reader;
	struct model_facts facts;
	int64_t window;
	bool says_completion_tokens, answered;
	struct playback playback;
};

/* Writing a whole conversation out at each step would cost more than the rest of the step, so the last request's JSON
 * is kept and extended. Its list of messages is written as the last member, so that it can be reopened. */
struct request_body {
	struct buf text;
	size_t covered; /* how many stored messages it holds */
	bool has_images, has_reasoning;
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
	int64_t retries;
	struct request_body body;
	bool outdated; /* that body is; a transfer may still be reading it */
};

static void request_body_release(struct request_body *body)
{
	buf_release(&body->text);
	*body = (struct request_body){0};
}

/* The prompt's dialogue is of the messages past those covered. */
static void request_body_extend(struct request_body *body, const struct provider *provider, struct prompt prompt)
{
	static const char closing[] = "]}";
	struct buf *text = &body->text;

	if (text->n > 0) {
		prompt.system = NULL;
		prompt.tools = NULL;
	}

	OWNED(json) json_t *whole = provider->write(&prompt);
	OWNED(json) json_t *list = json_incref(json_object_get(whole, provider->list));

	if (text->n == 0) {
		json_object_del(whole, provider->list);
		json_object_set_new(whole, provider->list, json_array());
		json_append(text, whole);
	}
	buf_truncate(text, text->n - strlen(closing));
	EACH_ITEM (item, list) {
		buf_puts(text, text->at[text->n - 1] == '[' ? "" : ",");
		json_append(text, item);
	}
	buf_puts(text, closing);
	body->has_images |= prompt.dialogue.has_images;
	body->has_reasoning |= prompt.dialogue.has_reasoning;
}

int64_t model_window(const struct model *model)
{
	return model->target->window;
}

int64_t model_reply_room(const struct model *model)
{
	int64_t set = model->settings->reply_tokens;
	int64_t wanted = set > 0 ? set : model->target->facts.reply ?: model->target->provider->usual_reply;
	int64_t most = model->target->window / (set > 0 ? 2 : 4);

	return wanted < most ? wanted : most;
}

void model_know(struct model *model, size_t endpoint, const struct model_facts *facts)
{
	struct target *target = &model->targets.at[endpoint];

	target->facts = *facts;
	target->reader.no_images |= facts->no_images;
	if (facts->window > 0 && model->settings->context_tokens == 0)
		target->window = facts->window;
	model->outdated = true;
}

static void model_cancel(struct model *model)
{
	timer_stop(model->next_try);
	attempt_release(&model->attempt);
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
	struct model_reply reply = {draft->stop, draft_message(draft, target->reader.origin), draft->usage,
	                            .endpoint = (size_t)(target - model->targets.at)};

	*target->breaker = (struct breaker){0};
	if (target->reader.no_reasoning)
		json_object_set_new(reply.message, "fresh", json_true());
	target->reader.no_reasoning = false;
	target->answered = true;
	deliver(model, &reply);
}

static void fail(struct model *model, const struct fault *fault)
{
	struct model_reply reply = {fault->kind == FAULT_OVERFLOW ? MODEL_OVERFLOW : MODEL_FAILED};

	if (fault->window > 0 && fault->window < model->target->window)
		model->target->window = fault->window;
	fault_explain(fault, model->target->endpoint, true, &reply.err);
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
	model->retries = 0;
	notify(model, "fallback", cause, "moving to %s", model->target->reader.origin);
}

/* Changes how the request is written, at most once in each way. Returns what it did, or NULL. */
static const char *mend(struct model *model, enum fault_kind kind)
{
	struct target *target = model->target;

	if (kind == FAULT_REASONING && model->body.has_reasoning) {
		target->reader.no_reasoning = true;
		return "trying again without the earlier reasoning";
	}
	if (kind == FAULT_IMAGES && model->body.has_images) {
		target->reader.no_images = true;
		return "trying again without images";
	}
	if (kind == FAULT_MAX_TOKENS && !target->says_completion_tokens) {
		target->says_completion_tokens = true;
		return "trying again with that";
	}
	return NULL;
}

/* The wait before the next try, on this endpoint or the next, or -1 if there is to be none. */
static int64_t recover(struct model *model, const struct fault *fault, const char *cause)
{
	const struct settings *settings = model->settings;
	const char *mended = mend(model, fault->kind);

	if (mended) {
		notify(model, "retry", cause, "%s", mended);
		return 0;
	}
	if (fault->kind != FAULT_PASSING && fault->kind != FAULT_UNREACHABLE)
		return -1;

	struct retry_state state = {model->retries++, settings->model_retries, settings->model_retry_ms,
	                            model->target->answered};
	int64_t wait = retry_wait(fault, &state, randombytes_random());

	if (has_fallback(model)) {
		struct breaker *breaker = model->target->breaker;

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

static void on_attempt_done(void *arg)
{
	struct model *model = arg;
	struct fault fault = model->attempt.reader.draft.fault;
	struct err cause;

	if (fault.kind == FAULT_NONE) {
		succeed(model);
		return;
	}
	attempt_release(&model->attempt);
	fault_explain(&fault, model->target->endpoint, false, &cause);

	int64_t wait = recover(model, &fault, cause.text);

	request_body_release(&model->body);
	if (wait < 0)
		fail(model, &fault);
	else
		timer_set(model->next_try, wait);
}

/* False with `err` set if a script failed; true with no transfer if one played. */
static bool begin(struct model *model, struct err *err)
{
	struct target *target = model->target;
	const struct settings *settings = model->settings;
	OWNED(arena) struct arena arena = {0};
	OWNED(dialogue)
	struct dialogue dialogue = dialogue_build(model->messages, model->body.covered, &target->reader, &arena);
	struct prompt prompt = {target->endpoint,
	                        model->turn->session,
	                        model->system,
	                        model->tools,
	                        dialogue,
	                        target->window,
	                        model_reply_room(model),
	                        target->facts.no_reasoning ? NULL : settings->reasoning,
	                        target->says_completion_tokens};

	model->body.covered = json_array_size(model->messages);
	model->attempt = (struct model_attempt){on_attempt_done,
	                                        model,
	                                        settings->model_stall_seconds * 1000,
	                                        {target->provider, {model->messages, &model->ops, model->arg}},
	                                        {&model->pool->http, {model->turn->token, target - model->targets.at}}};
	if (target->provider->play)
		return target->provider->play(
		        &prompt, &(model->parent ?: model)->targets.at[target - model->targets.at].playback,
		        &model->attempt.reader.draft, err);
	request_body_extend(&model->body, target->provider, prompt);
	attempt_start(&model->attempt, target->endpoint,
	              &(struct http_request){provider_url(target->provider, target->endpoint, &arena),
	                                     provider_headers(target->provider, target->endpoint, &arena),
	                                     buf_bytes(&model->body.text)});
	return true;
}

static void on_next_try(void *arg)
{
	struct model *model = arg;
	struct model_reply failure = {MODEL_FAILED};

	if (has_fallback(model) && breaker_is_open(model->target->breaker, clock_ms())) {
		OWNED(mem) char *cause = xformat("%s has been failing", model->target->endpoint->base_url);

		fall_back(model, cause);
	}
	if (!begin(model, &failure.err))
		deliver(model, &failure);
	else if (!model->attempt.transfer.easy)
		succeed(model);
}

void model_ask(struct model *model, const struct model_request *request, const struct model_ops *ops, void *arg)
{
	model_cancel(model);

	/* Providers merge neighbours of one role, and pair results with calls. Neither crosses the start of a reply. */
	if (!request->continues || model->outdated ||
	    !wire_is(json_array_get(request->messages, model->body.covered), "role", "assistant") ||
	    wire_is(json_array_get(request->messages, model->body.covered - 1), "role", "assistant"))
		request_body_release(&model->body);
	model->outdated = false;
	model->system = request->system;
	model->tools = json_array_size(request->tools) > 0 ? request->tools : NULL;
	model->messages = json_incref(request->messages);
	model->ops = *ops;
	model->arg = arg;
	model->retries = 0;
	timer_set(model->next_try, 0);
}

static bool add_target(struct model *model, const struct endpoint *endpoint, struct err *err)
{
	const struct provider *provider = provider_named(endpoint->provider);
	int64_t window = model->settings->context_tokens;

	if (!provider || !endpoint->model || (!provider->play && (!endpoint->base_url || !endpoint->host)))
		return err_set(err, ERR_INVALID, "the turn's endpoint is incomplete, or its provider is unknown");

	const char *origin = arena_format(&model->arena, "%s/%s", endpoint->provider, endpoint->model);

	*LIST_PUSH(&model->arena, model->targets) = (struct target){
	        .endpoint = endpoint,
	        .provider = provider,
	        .breaker = &model_pool_record(model->pool, endpoint)->breaker,
	        .reader = {origin},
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
	for (size_t i = 0; i < parent->targets.n; i++)
		model_know(model, i, &parent->targets.at[i].facts);
	return model;
}

void model_close(struct model *model)
{
	if (!model)
		return;
	model_cancel(model);
	request_body_release(&model->body);
	timer_free(model->next_try);
	FOR_EACH (target, model->targets)
		json_decref(target->playback.script);
	arena_release(&model->arena);
	free(model);
}
