/* What the files of the bridge share. */
#pragma once

#include "common/os/multi.h"
#include "common/os/stream.h"
#include "common/sse.h"
#include "confined/fetch/tokens.h"

#define FAREWELL_MS 2000

struct bridge {
	struct loop *loop;
	struct multi *multi;
	struct stream *input;
	struct sse lines;
	struct timer *farewell;
	struct arena arena;
	struct strs env, headers;
	struct tokens tokens;
	json_t *schemas;
	char *url;
	bool ending;

	/* Of a handshake, in revisions that have one. */
	char *initialize, *session, *revision;

	struct exchange *exchanges; /* in the order of stdin */
};

/* One message from the client, and all that the server sends in reply. */
struct exchange {
	struct bridge *bridge;
	char *text;
	json_t *message;
	const char *method;
	const json_t *id; /* of a request */
	bool replayed;    /* the bridge's own, so the client sees no response */

	CURL *easy; /* while it is under way */
	struct curl_slist *headers;
	char *session, *token; /* that it was sent with */
	struct sse events;
	struct buf body;
	char *last_event;
	struct timer *resume;
	int64_t retry_ms; /* as the server last asked */
	int retries;
	bool answered, login_renewed;
	struct err problem;
	char error[CURL_ERROR_SIZE];
	struct exchange *next;
};

/* Puts it in the list at `link`. */
struct exchange *exchange_new(struct bridge *bridge, struct exchange **link, const char *text);
void exchange_free(struct exchange *exchange);
multi_done_fn exchange_done;

/* Messages go out side by side, but nothing overtakes the handshake. */
void exchanges_advance(struct bridge *bridge);

/* Drops those that are left, and ends the server's session. */
void exchanges_end(struct bridge *bridge);

/* These are in emit.c. `text` is the message as it came, if it has not been changed since. */
void emit(struct bridge *bridge, const json_t *message, struct bytes text);
void emit_error(struct bridge *bridge, const json_t *id, json_t *error); /* takes `error` */
json_t *error_of(const char *text);

/* What the user must do, if the server refused for want of a login; else NULL. */
json_t *error_of_login(const struct exchange *exchange);
