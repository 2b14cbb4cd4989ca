/* The client's side of the Model Context Protocol, over lines of JSON. No I/O happens here. */
#pragma once

#include "common/json.h"

#define MCP_MAX_LINE (8 * MIB)
#define MCP_MAX_BYTES (32 * MIB) /* that a server may send before one answer */
#define MCP_MAX_LINES 20000      /* likewise */
#define MCP_MAX_TOOLS 256        /* of one server */
#define MCP_MAX_SCHEMA (64 * KIB)
#define MCP_MAX_DESCRIPTION (2 * KIB)
#define MCP_MAX_IMAGES 4

struct mcp {
	bool stateless;    /* the 2026 revision: no handshake, and each request names the version */
	int64_t id;        /* of the latest request */
	struct buf outbox; /* to be sent to the server */
	struct buf partial;
	int64_t bytes, lines; /* received since that request */
	bool tools_changed;   /* or its prompts have */
	bool has_prompts;
};

/* These queue a message. The first takes `params`, which may be NULL. */
void mcp_request(struct mcp *mcp, const char *method, json_t *params);

void mcp_initialize(struct mcp *mcp);
void mcp_cancel(struct mcp *mcp); /* the latest request */

/* Takes the result of `initialize`, or if stateless of `server/discover`. Fails unless a revision is shared. */
bool mcp_agree(struct mcp *mcp, const json_t *result, struct err *err);

/* Takes the server's output, and queues answers to its requests. Lines that are not JSON are skipped.
 * Sets `response` once the latest request is answered. Fails with ERR_LIMIT on a flood. */
bool mcp_receive(struct mcp *mcp, struct bytes output, json_t **response, struct err *err);

/* A response's result, borrowed; or NULL, and its error. */
const json_t *mcp_result(const json_t *response, struct err *err);

/* An entry of tools/list as a new definition for the model, named mcp__SERVER__TOOL; or NULL, and why not. */
json_t *mcp_definition(const char *server, const json_t *tool, struct err *err);

/* Appends the result of tools/call as text, and its images to an array. Whether the tool failed. */
bool mcp_content(const json_t *result, struct buf *text, json_t *images);

/* Appends the text of the messages in the result of prompts/get. */
void mcp_prompt_text(const json_t *result, struct buf *text);

void mcp_release(struct mcp *mcp);
