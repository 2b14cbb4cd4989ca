/* A wire format: how a request is written and how its stream is read. Both are pure. */
#pragma once

#include "brain/providers/dialogue.h"
#include "brain/providers/draft.h"
#include "common/providers.h"

/* All that goes into one request. */
struct prompt {
	const struct endpoint *endpoint;
	const char *session;
	const char *system;
	json_t *tools; /* NULL when there are none */
	struct dialogue dialogue;
	int64_t window, reply_room;
	const char *effort; /* NULL leaves it to the model */
	unsigned manners;
};

/* How far a turn has come in a script. */
struct playback {
	json_t *script; /* owned; NULL before the first request */
	char name[CALL_ID_SIZE];
	size_t next;
};

struct route {
	const char *path;       /* below the base URL; the model's name, if it belongs there, follows it */
	const char *after_name; /* NULL if it does not */
};

struct provider {
	int64_t usual_window, usual_reply; /* in tokens */

	struct route route, on_vertex;
	const char *key_header; /* all before the key */
	const char *header;     /* optional */
	enum { FRAMING_SSE, FRAMING_LINES, FRAMING_AWS } framing;

	const char *list; /* the member of a request that holds the conversation */
	bool rewrites;    /* a request changes what the last one said of earlier messages */
	json_t *(*write)(const struct prompt *prompt);
	void (*read)(struct draft *draft, json_t *event);
	void (*finish)(struct draft *draft); /* optional: after the last event */

	/* In place of all the above, for a provider with no server. */
	bool (*play)(const struct prompt *prompt, struct playback *playback, struct draft *draft, struct err *err);
};

const struct provider *provider_named(const char *name);

#define PROVIDER_DECLARED(name, wire) extern const struct provider wire##_provider;
PROVIDERS(PROVIDER_DECLARED)

/* Gemini 3 refuses a step whose first call is unsigned, unless it says this. */
#define GEMINI_UNSIGNED "skip_thought_signature_validator"

/* Ollama takes tools as Chat Completions does. */
json_t *chat_tools(json_t *tools);

/* Bedrock passes these members on to Anthropic's models. */
void anthropic_add_effort(json_t *body, const struct prompt *prompt);
