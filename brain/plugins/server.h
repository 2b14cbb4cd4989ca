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
	bool slow; /* it failed to start in time before, so a turn waits for it only briefly */
	bool http;
	struct tool_filter filter; /* from its entry, in `arena` */
	struct arena arena;
	json_t *tools;     /* their definitions, for the model */
	json_t *own_names; /* for each definition's name, the server's; null for that of its resources */
	json_t *listed;    /* the names of all its tools and prompts, on or off, as members */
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
	size_t listed_bytes;
	bool offers_stateless; /* in its latest answer */
	news_fn *news;         /* of the call, or NULL */
	struct err refusal;    /* of `initialize` */
	struct buf last_words; /* the end of its stderr */
	struct buf denial;     /* the first since it last answered */
};

struct server *server_new(const char *name);
void server_free(struct server *server);

/* The job that hands says it is; 0 for none. A different one must be greeted anew. */
void server_attach(struct server *server, int64_t job);

/* Takes what its entry says. With another filter, its tools are listed again. */
void server_configure(struct server *server, const struct plugin_info *info);

/* Greets a new server, and lists its tools and prompts. */
void server_connect(struct server *server, struct scope *scope, server_fn *done, void *arg);

/* The strings are borrowed until `done`. */
struct server_request {
	const char *method;
	json_t *params;    /* taken; may be NULL */
	const char *call;  /* the model's ID, if it is for a call of a tool */
	const char *label; /* what the audit calls it, if not by its method */
	news_fn *news;     /* is told what hands reports of the job meanwhile */
};

void server_ask(struct server *server, struct scope *scope, const struct server_request *request, server_fn *done,
                void *arg);

/* `done` will not run. Harmless if it is doing nothing. */
void server_abandon(struct server *server);
