/* Asking a model, whoever provides it. HTTP, retries, the breaker and the fallback stay behind this header.
 *
 * A conversation is a JSON array of messages, fit to be stored as they are ('?' marks what may be absent):
 *
 *   {"role": "user", "text", "images"?}
 *   {"role": "assistant", "text", "calls"?: [{"id", "name", "arguments"}], "origin"?, "reasoning"?}
 *   {"role": "tool", "call": the call's id, "name", "text", "failed"?: true, "images"?}
 *
 * An image is {"type": "image/png", "data": base64}. `arguments` is the text that the model wrote, which may
 * not be JSON; none at all reads "{}". Ids are unique in the conversation. Each call's result must follow its
 * assistant message before any other does; user messages may follow results and each other. Other members
 * are ignored.
 *
 * `origin` names the provider and model that wrote the message, and `reasoning` is their opaque data, which
 * goes back only to them. Some bind it to all that came before, so remove `reasoning` from every message
 * after trimming or summarising. */
#pragma once

#include "common/json.h"
#include "common/settings/settings.h"
#include "proto/conn.h"

/* What outlives a turn: open connections, and each endpoint's breaker. One for the process. */
struct model_pool;

/* `hands` answers `dial`, and must accept handles. Free the pool after its models and before `hands`. */
struct model_pool *model_pool_new(struct loop *loop, struct conn *hands);
void model_pool_free(struct model_pool *pool);

/* One turn's model, and any fallback. */
struct model;

/* Uses the turn's session, token and endpoints. Both `turn` and `settings` are borrowed until model_close. */
struct model *model_open(struct model_pool *pool, const struct think *turn, const struct settings *settings,
                         struct err *err);
struct model *model_open_child(struct model *parent, struct err *err); /* for a sub-agent, which asks at its own pace */
void model_close(struct model *model);                                 /* cancels; NULL is fine */

/* What a listing says of a model. Zero and false are "not known". */
struct model_facts {
	int64_t window, reply; /* in tokens; the settings outrank both */
	bool no_images, no_reasoning;
};

/* Of one of the turn's endpoints that has a provider. It counts from the next request, and for later sub-agents. */
void model_know(struct model *model, size_t endpoint, const struct model_facts *facts);

/* In tokens: the window, and how much of it a request must leave for the reply. Either can shrink after an
 * overflow or a fallback. */
int64_t model_window(const struct model *model);
int64_t model_reply_room(const struct model *model);

struct model_request {
	const char *system;
	json_t *tools;    /* [{"name", "description", "parameters": a JSON Schema}], or NULL */
	json_t *messages; /* ends with a user message or a result */
	bool continues;   /* since the last request, messages were appended and nothing else changed */
};

/* Zero where the server did not say. `input` includes `cached`, which was read from the provider's cache, and
 * `cache_written`. `output` includes reasoning. */
struct model_usage {
	int64_t input, cached, output, cache_written;
	bool has_cost;
	double cost; /* in dollars, as the provider reported it */
};

enum model_stop {
	MODEL_COMPLETE, /* an answer, or calls; both may be empty */
	MODEL_CUT,      /* by the output limit; the message has no calls, since one may be incomplete */
	MODEL_REFUSED,  /* by the provider's filter; the message has no calls */
	MODEL_GARBLED,  /* the server could not parse the model's call; the message is empty */
	MODEL_OVERFLOW, /* the request does not fit the window: compact, and ask again */
	MODEL_FAILED,   /* for good, after any retries and fallback */
};

struct model_reply {
	enum model_stop stop;
	json_t *message; /* the assistant's, NULL after OVERFLOW and FAILED; json_incref to keep it */
	struct model_usage usage;
	size_t endpoint;   /* which of the turn's answered */
	struct err err;    /* after OVERFLOW and FAILED, the cause and the remedy; after GARBLED, the server's words */
	const char *fault; /* with those two, if the server is to blame: see fault_name */
	struct err cause;  /* with `fault`: `err` without the remedy */
};

/* Callbacks run from the loop, never from model_ask. All but `done` are optional. Only `done` may call
 * model_ask or model_close. */
struct model_ops {
	void (*text)(void *arg, const char *piece); /* valid UTF-8 */
	void (*reasoning)(void *arg, const char *piece);
	void (*notice)(void *arg, const char *kind,
	               const char *text); /* "retry" or "fallback": pieces so far are void */
	void (*done)(void *arg, const struct model_reply *reply);
};

/* One request at a time. It takes a reference to the messages and borrows the rest. None may change until `done`. */
void model_ask(struct model *model, const struct model_request *request, const struct model_ops *ops, void *arg);

/* A document of an endpoint's, such as its list of models. It is asked for once, with the endpoint's key. */
struct model_get;

struct model_get_spec {
	size_t endpoint;    /* which of the turn's; it must have a host */
	const char *path;   /* below the base URL, which may already end with a leading part of it; "" is that URL */
	const json_t *body; /* makes it a POST */
	size_t max_bytes;
	void (*done)(void *arg, struct bytes body, const struct err *err); /* from the loop; it may free the request */
	void *arg;
};

struct model_get *model_get(struct model_pool *pool, const struct think *turn, const struct model_get_spec *spec);
void model_get_free(struct model_get *get); /* cancels; NULL is fine */
