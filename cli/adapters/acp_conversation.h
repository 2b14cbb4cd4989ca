/* A session that an editor has open: tells the editor of its events, and puts its questions. */
#pragma once

#include "cli/adapters/rpc.h"

struct conversation {
	const struct rpc *rpc;
	struct cli *cli;
	bool shows_children; /* the editor takes a sub-agent as a session of its own */
	struct session_info session;
	struct following following;
	json_t *prompt; /* the ID of the request that the open turn answers */
	bool cancelled;

	json_t *diffs;    /* by call, the file whose diff it shows, which its result must not replace */
	json_t *asked;    /* the questions that are shown as calls of their own */
	json_t *children; /* by call, the session of the sub-agent that it runs */

	struct arena arena; /* of the next two */
	struct named_prompts skills, announced;
	struct conversation *next;
};

/* It must not move from here on. */
void conversation_init(struct conversation *conversation, const struct rpc *rpc, struct cli *cli, bool shows_children);
void conversation_release(struct conversation *conversation);

/* An editor has no place for an update until it knows the session's ID. */
void conversation_warn_of_tier(const struct conversation *conversation);
void conversation_list_commands(struct conversation *conversation);

/* Those of a detached task, which were put before the editor came. */
void conversation_ask_waiting(const struct conversation *conversation);

void conversation_cancel(struct conversation *conversation);
