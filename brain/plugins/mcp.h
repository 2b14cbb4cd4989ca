/* The client's side of the Model Context Protocol, over lines of JSON. No I/O happens here. */
#pragma once

#include "common/json.h"

#define MCP_MAX_LINE (8 * MIB)
#define MCP_MAX_BYTES (32 * MIB) /* that a server may send before one answer */
#define MCP_MAX_LINES 20000      /* likewise */
#define MCP_MAX_TOOLS 2048       /* of one server */
#define MCP_MAX_SCHEMA (64 * KIB)
#define MCP_MAX_DESCRIPTION (2 * KIB)
#define MCP_MAX_INSTRUCTIONS (4 * KIB)

struct mcp {
	bool stateless;    /* the 2026 revision: no handshake, and each request names the version */
	int64_t id;        /* of the latest request */
	struct buf outbox; /* to be sent to the server */
	struct buf partial;
	int64_t bytes, lines; /* received since that request */
	bool tools_changed;   /* or its prompts have */
	bool has_prompts, has_resources;
	char *instructions; /* for the model, or NULL */
};

/* These queue a message. The first takes `params`, which may be NULL. */
void mcp_request(struct mcp *mcp, const char *method, json_t *params);

void mcp_initialize(struct mcp *mcp);
void mcp_discover(struct mcp *mcp);
void mcp_cancel(struct mcp *mcp); /* the latest request */

/* Takes the result of `initialize`, or if stateless of `server/discover`. Fails unless a revision is shared. */
bool mcp_agree(struct mcp *mcp, const json_t *result, struct err *err);

/* Takes the server's output, and queues answers to its requests. Lines that are not JSON are skipped.
 * Sets `response` once the latest request is answered. Fails with ERR_LIMIT on a flood. */
bool mcp_receive(struct mcp *mcp, struct bytes output, json_t **response, struct err *err);

/* A response's result, borrowed; or NULL, and its error: ERR_FAILED if that is the server's own answer, and ERR_DENIED
 * if the user must log in. */
const json_t *mcp_result(const json_t *response, struct err *err);

/* Whether it refuses a revision, but names the stateless one as supported. */
bool mcp_offers_stateless(const json_t *response);

/* An entry of tools/list as a new definition for the model, named mcp__SERVER__TOOL; or NULL, and why not. */
json_t *mcp_definition(const char *server, const json_t *tool, struct err *err);

/* A new entry of that kind, for the tool through which the model lists and reads a server's resources. */
json_t *mcp_resources_tool(void);

void mcp_release(struct mcp *mcp);
