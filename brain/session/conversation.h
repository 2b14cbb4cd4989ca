/* Conversations, in memory and in the store.
 *
 * The store keeps every message as it was, for export, and a checkpoint of the context after each
 * compaction, so that resuming reads one window's worth however long the history is. */
#pragma once

#include "brain/session/message.h"
#include "common/store/db.h"

struct store {
	const char *folder;
	struct db *db; /* NULL while it cannot be opened */
};

struct conversation {
	struct store *store; /* NULL for a sub-agent's, which is only in memory */
	char *session;
	json_t *context; /* the messages that the model is sent */
	json_t *facts;   /* what compaction must not lose, by name */
	json_t *visited; /* as keys, the folders whose instructions were looked for; not stored */
	int64_t count;   /* of messages ever added */

	/* On a full disk or a damaged store it goes on in memory. These are then its last messages; else NULL. */
	json_t *unsaved;
	struct err why_unsaved;
};

/* Opens it if need be. */
struct db *store_db(struct store *store, struct err *err);

struct conversation *conversation_new(struct store *store, const char *session);

/* One that was never stored is empty. */
struct conversation *conversation_load(struct store *store, const char *session, struct err *err);
void conversation_free(struct conversation *conversation);

/* The first has all of its context stored again by the second, which is true once nothing is unsaved. */
void conversation_fall_behind(struct conversation *conversation);
bool conversation_catch_up(struct conversation *conversation);

/* Stores the message, and only then places it in the context. */
bool conversation_add(struct conversation *conversation, json_t *message, struct err *err);

/* Gives the latest message, which no model has seen yet, another text. */
bool conversation_reword(struct conversation *conversation, const char *text, struct err *err);

/* Gives each call that has no result one that says that its outcome is unknown; counts them. */
bool conversation_repair(struct conversation *conversation, size_t *repaired, struct err *err);

/* After the context was changed in place. */
bool conversation_checkpoint(struct conversation *conversation, struct err *err);

/* A fact is stored only if the conversation has a message. NULL if it was never set. */
bool conversation_remember(struct conversation *conversation, const char *name, struct bytes text, struct err *err);
const char *conversation_recall(const struct conversation *conversation, const char *name);

/* Appends the piece of the history's JSON that follows message number `*after`, which is 0 at first.
 * Sets that for the next piece, or to 0 after the last. */
bool conversation_export(struct db *store, const char *session, bool has_messages, int64_t *after, struct buf *out,
                         struct err *err);
bool conversation_delete(struct db *store, const char *session, struct err *err);
