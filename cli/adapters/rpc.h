/* JSON-RPC 2.0, one message a line, as MCP and ACP both speak it on stdio. */
#pragma once

#include "cli/core/command.h"
#include "common/json.h"

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_NO_SUCH_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
};

/* `id` is NULL for a notification, which is never answered. Both are borrowed. */
struct rpc_method {
	const char *name;
	void (*handle)(void *arg, json_t *id, json_t *params);
	bool notification;
};

struct rpc {
	const struct rpc_method *methods;                         /* ends with a NULL name */
	void (*responded)(void *arg, json_t *id, json_t *result); /* optional; `result` is NULL for an error */
	void *arg;
	void (*write)(struct bytes line);
	/* Optional. It runs between turns of the loop, and says whether there is work left to finish before an exit. */
	bool (*work)(void *arg);
	size_t max_bytes;   /* of a message; 0 is 8 MiB */
	bool omits_null_id; /* from an error, as MCP has it */

	struct buf line;
	bool overlong, input_ended;
};

/* Handles each line that `bytes` complete. */
void rpc_feed(struct rpc *rpc, struct bytes bytes);

/* Serves stdin and stdout until stdin ends and the work is done, or hands goes away. Returns the exit status. */
int rpc_serve(struct rpc *rpc, struct client *client);

/* These take over `result`, `params` and `data`. `id` is NULL for a notification. */
void rpc_reply(const struct rpc *rpc, json_t *id, json_t *result);
void rpc_fail(const struct rpc *rpc, json_t *id, int code, const char *text, json_t *data);
void rpc_send(const struct rpc *rpc, json_t *id, const char *method, json_t *params);
