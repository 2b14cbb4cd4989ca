/* A session that an editor has open: tells the editor of its events, and puts its questions. */
#pragma once

#include "cli/adapters/rpc.h"

struct conversation {
	const struct rpc *rpc;
	struct cli *cli;
	bool shows_children; /* the editor takes a sub-agent as a session of its own */
	struct arena session_arena;
	struct session_info session;
	struct following following;
	json_t *prompt; /* the ID of the request that the open turn answers */
	enum turn_kind prompt_kind;
	bool cancelled;
	enum turn_kind mode; /* of the next prompt */
	bool may_write;      /* a task is running, in another mode than plan */
	int64_t skills_request;

	json_t *lines;    /* by call, where it starts to read */
	json_t *put;      /* the questions that the editor is showing */
	json_t *diffs;    /* by call, the file whose diff it shows, which its result must not replace */
	json_t *asked;    /* the questions that are shown as calls of their own */
	json_t *children; /* by call, the session of the sub-agent that it runs */

	struct arena arena; /* of the next two */
	struct named_prompts skills, announced;
	struct conversation *next;
};

struct conversation *conversation_new(const struct rpc *rpc, struct cli *cli, bool shows_children);
void conversation_free(struct conversation *conversation);

/* An editor has no place for an update until it knows the session's ID. */
void conversation_warn_of_tier(const struct conversation *conversation);
void conversation_list_commands(struct conversation *conversation);

/* Those of a detached task, which were put before the editor came. */
void conversation_ask_waiting(const struct conversation *conversation);

void conversation_cancel(struct conversation *conversation);

/* Whether the editor was showing that question, which it no longer is. */
bool conversation_take_question(struct conversation *conversation, const char *id);

/* Tells the editor of it, too. ERR_BUSY if the task that is running would not keep to it. */
bool conversation_set_mode(struct conversation *conversation, const char *id, struct err *err);

/* Stops the editor's own turn, answers its prompt and lets go of the session. It runs the loop until then. */
void conversation_close(struct conversation *conversation);
