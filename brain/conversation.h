/* Conversations, in memory and in the store.
 *
 * The store keeps every message as it was, for export, and a checkpoint of the context after each
 * compaction, so that resuming reads one window's worth however long the history is. */
#pragma once

#include "brain/message.h"
#include "common/db.h"

struct conversation {
	struct db *store;
	char *session;
	json_t *context; /* the messages that the model is sent */
	json_t *facts;   /* what compaction must not lose, by name */
	int64_t count;   /* of messages ever added */
};

struct db *store_open(const char *folder, struct err *err);

/* One that was never stored is empty. */
struct conversation *conversation_load(struct db *store, const char *session, struct err *err);
void conversation_free(struct conversation *conversation);

/* Stores the message, and only then places it in the context. */
bool conversation_add(struct conversation *conversation, json_t *message, struct err *err);

/* Gives each call that has no result one that says that its outcome is unknown; counts them. */
bool conversation_repair(struct conversation *conversation, size_t *repaired, struct err *err);

/* After the context was changed in place. */
bool conversation_checkpoint(struct conversation *conversation, struct err *err);

/* A fact is stored only if the conversation has a message. NULL if it was never set. */
bool conversation_remember(struct conversation *conversation, const char *name, struct bytes text, struct err *err);
const char *conversation_recall(const struct conversation *conversation, const char *name);

/* Appends the piece of the history's JSON that follows message number `*after`, which is 0 at first.
 * Sets that for the next piece, or to 0 after the last. */
bool conversation_export(struct db *store, const char *session, int64_t *after, struct buf *out, struct err *err);
bool conversation_delete(struct db *store, const char *session, struct err *err);
