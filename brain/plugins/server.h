/* One plug-in: a job of hands that speaks MCP. It does one thing at a time. */
#pragma once

#include "brain/plugins/mcp.h"
#include "brain/session/session.h"

/* With a result, or else an error. Never runs before the function that was given it returns. */
typedef void server_fn(void *arg, const json_t *result, const struct err *err);

typedef void news_fn(void *arg, const struct result *result);

enum server_state {
	SERVER_DOWN, /* it has no job */
	SERVER_NEW,
	SERVER_GREETED, /* and it has not answered yet */
	SERVER_READY,
};

struct server;
typedef void server_step(struct server *server, const json_t *result, const struct err *err);

struct server {
	char *name;
	int64_t job;
	enum server_state state;
	bool slow;         /* it failed to start in time before, so a turn waits for it only briefly */
	json_t *tools;     /* their definitions, for the model */
	json_t *own_names; /* for each definition's name, the server's */
	json_t *prompts;   /* as it lists them */
	char *problem;     /* why it was left out, or NULL */
	struct use *queue; /* the calls of its tools; the first is under way */
	struct mcp mcp;
	struct server *next;

	/* What it is doing. */
	struct scope *scope;
	server_fn *done;
	void *arg;
	server_step *step;
	const char *call, *label;
	int64_t request, deadline, allowed_ms;
	int pages;
	news_fn *news;         /* of the call, or NULL */
	struct err refusal;    /* of `initialize` */
	struct buf last_words; /* the end of its stderr */
};

struct server *server_new(const char *name);
void server_free(struct server *server);

/* The job that hands says it is; 0 for none. A different one must be greeted anew. */
void server_attach(struct server *server, int64_t job);

/* Greets a new server, and lists its tools and prompts. */
void server_connect(struct server *server, struct scope *scope, server_fn *done, void *arg);

/* The strings are borrowed until `done`. */
struct server_call {
	const char *id;   /* the model's */
	const char *name; /* of one of `tools` */
	json_t *arguments;
	news_fn *news; /* is told what hands reports of the job meanwhile */
};

void server_call(struct server *server, struct scope *scope, const struct server_call *call, server_fn *done,
                 void *arg);

/* `name` is of one of `prompts`. */
void server_get_prompt(struct server *server, struct scope *scope, const char *name, json_t *arguments, server_fn *done,
                       void *arg);

/* `done` will not run. Harmless if it is doing nothing. */
void server_abandon(struct server *server);
