#include "brain/models/meter.h"

#include "brain/models/card.h"
#include "brain/models/known.h"
#include "brain/providers/wire.h"
#include "common/settings/money.h"
#include "proto/turns.h"

#define AFTER_FAILURE_MS (60LL * 60 * 1000)
#define UNLISTED_MS (24 * AFTER_FAILURE_MS) /* before a listing is asked again for a model that it lacked */

struct gauge {
	struct meter *meter;
	const struct endpoint *endpoint;
	json_t *prices; /* NULL if they are unknown */
	struct source_fetch *fetch;
};

struct meter {
	struct source_means means;
	const struct settings *settings;
	struct model *model;
	struct arena arena;
	struct {
		struct gauge *at; /* in the order of the endpoints */
		size_t n;
	} gauges;
	void (*ready)(void *arg);
	void *arg;

	int64_t turn_limit, conversation_limit;
	struct bill turn, conversation;
	const char *unpriced; /* a model that has answered in this turn at an unknown price */
};

/* Returns whether its provider lists it. */
static bool look_up(struct gauge *gauge)
{
	const struct meter *meter = gauge->meter;
	const struct endpoint *endpoint = gauge->endpoint;
	OWNED(json) json_t *card = known_card(*meter->means.db, endpoint, endpoint->model, meter->settings);
	struct model_facts facts = known_facts(card, endpoint, meter->settings);

	json_decref(gauge->prices);
	gauge->prices = json_incref(wire_at(card, "prices"));
	model_know(meter->model, (size_t)(gauge - meter->gauges.at), &facts);
	return known_is_listed(card);
}

static bool is_learning(const struct meter *meter, const char *base_url)
{
	FOR_EACH (gauge, meter->gauges)
		if (gauge->fetch && (!base_url || str_eq(gauge->endpoint->base_url, base_url)))
			return true;
	return false;
}

static void on_fetched(void *arg, const struct err *failure)
{
	struct gauge *fetched = arg;
	struct meter *meter = fetched->meter;

	FOR_EACH (gauge, meter->gauges)
		if (!failure && str_eq(gauge->endpoint->base_url, fetched->endpoint->base_url))
			look_up(gauge);
	source_fetch_free(fetched->fetch);
	fetched->fetch = NULL;
	if (meter->ready)
		meter_await(meter, meter->ready, meter->arg);
}

static bool is_due(struct meter *meter, const struct endpoint *endpoint, bool is_listed)
{
	const char *source = endpoint->service ? source_of(endpoint, &meter->arena) : NULL;

	if (!source || is_learning(meter, endpoint->base_url))
		return false;

	struct cache_state state = cache_state(*meter->means.db, source);
	int64_t now = clock_unix_ms();

	if (*state.failure.text && llabs(now - state.tried_ms) < AFTER_FAILURE_MS)
		return false;
	return llabs(now - state.fetched_ms) >= (is_listed ? SOURCE_KEPT_MS : UNLISTED_MS);
}

struct meter *meter_open(struct source_means means, const struct settings *settings, struct model *model, bool learns,
                         struct err *err)
{
	if (!money_check_settings(settings, err))
		return NULL;

	struct meter *meter = xalloc(sizeof(*meter));

	*meter = (struct meter){means, settings, model, .conversation = means.think->total};
	money_limit("", settings->max_cost, &meter->turn_limit, IGNORED);
	money_limit("", settings->max_conversation_cost, &meter->conversation_limit, IGNORED);
	FOR_EACH (endpoint, means.think->endpoints)
		if (endpoint->provider)
			*LIST_PUSH(&meter->arena, meter->gauges) = (struct gauge){meter, endpoint};
	FOR_EACH (gauge, meter->gauges) {
		bool is_listed = look_up(gauge);

		if (learns && is_due(meter, gauge->endpoint, is_listed))
			gauge->fetch = source_fetch(means, (size_t)(gauge - meter->gauges.at), on_fetched, gauge);
	}
	return meter;
}

void meter_close(struct meter *meter)
{
	if (!meter)
		return;
	FOR_EACH (gauge, meter->gauges) {
		source_fetch_free(gauge->fetch);
		json_decref(gauge->prices);
	}
	arena_release(&meter->arena);
	free(meter);
}

void meter_await(struct meter *meter, void (*ready)(void *arg), void *arg)
{
	bool waits = is_learning(meter, NULL);

	meter->ready = waits ? ready : NULL;
	meter->arg = arg;
	if (!waits)
		ready(arg);
}

void meter_charge(struct meter *meter, size_t endpoint, struct model_usage counted, struct usage *usage)
{
	const struct gauge *gauge = &meter->gauges.at[endpoint];
	struct card_tokens tokens = {counted.input, counted.cached, counted.cache_written, counted.output};

	/* Gateways report 0 for a model that they have no price for. */
	bool reported = counted.has_cost && (counted.cost > 0 || !gauge->prices);

	usage->priced = reported || gauge->prices;
	if (usage->priced)
		usage->cost = reported ? card_millionths(counted.cost) : card_cost(gauge->prices, tokens);
	else
		meter->unpriced = gauge->endpoint->model;
	bill_add(&meter->turn, usage);
	bill_add(&meter->conversation, usage);
}

static bool has_limit(const struct meter *meter)
{
	return meter->turn_limit != MONEY_NO_LIMIT || meter->conversation_limit != MONEY_NO_LIMIT;
}

/* The fallback counts too, since a request moves to it with no pause in which to refuse. */
static const char *model_of_unknown_price(const struct meter *meter)
{
	FOR_EACH (gauge, meter->gauges)
		if (!gauge->prices && !source_is_router(gauge->endpoint))
			return gauge->endpoint->model;
	return meter->unpriced;
}

bool meter_lacks_price(const struct meter *meter)
{
	return has_limit(meter) && model_of_unknown_price(meter);
}

static bool is_free(const struct meter *meter)
{
	FOR_EACH (gauge, meter->gauges)
		if (!card_is_free(gauge->prices))
			return false;
	return meter->turn.cost == 0;
}

static bool is_within(int64_t limit, struct bill bill, const char *what, const char *names, struct err *err)
{
	OWNED(buf) struct buf most = {0}, spent = {0};

	if (limit == MONEY_NO_LIMIT || bill.cost < limit)
		return true;
	money_show(&most, limit);
	money_show(&spent, bill.cost);
	return err_set(err, ERR_LIMIT, "the limit of %s for a %s was reached, with %s spent (%s)", most.at, what,
	               spent.at, names);
}

bool meter_allows(const struct meter *meter, struct err *err)
{
	const char *unknown = model_of_unknown_price(meter);

	if (!has_limit(meter) || is_free(meter))
		return true;
	if (unknown)
		return err_set(
		        err, ERR_CONFIG,
		        "a spending limit is set, but the price of %s is unknown. Run `waldo models` to look it up, or "
		        "add `prices = %s INPUT OUTPUT` to config.ini, in dollars for a million tokens",
		        unknown, unknown);
	if (meter->conversation_limit != MONEY_NO_LIMIT && meter->conversation.unpriced_replies)
		return err_set(
		        err, ERR_CONFIG,
		        "max_conversation_cost is set, but some of this conversation's replies came at an unknown "
		        "price. Start a new one, or go on with `--max-conversation-cost none --max-cost DOLLARS`");
	return is_within(meter->turn_limit, meter->turn, "turn", "--max-cost, or max_cost", err) &&
	       is_within(meter->conversation_limit, meter->conversation, "conversation",
	                 "--max-conversation-cost, or max_conversation_cost", err);
}
