/* Conversations, in memory and in the store. */
#include "brain/session/conversation.h"

#include <inttypes.h>

#define EXPORT_VERSION 1
#define EXPORT_PIECE_BYTES (4 * MIB) /* with one more message, a piece still fits a frame */

static const char unknown_outcome[] =
        "waldo stopped while this call was open, so its outcome is unknown: it may have run in full, in part or "
        "not at all. It was not run again. Check what it did before you repeat it.";

struct db *store_db(struct store *store, struct err *err)
{
	if (store->db)
		return store->db;

	OWNED(mem) char *path = xformat("%s/conversations.db", store->folder);

	return store->db = db_open(
	               path,
	               STRS("CREATE TABLE messages (session TEXT NOT NULL, number INTEGER NOT NULL, json BLOB NOT NULL,"
	                    " PRIMARY KEY (session, number));"
	                    "CREATE TABLE checkpoints (session TEXT PRIMARY KEY, number INTEGER NOT NULL, json BLOB NOT NULL);"
	                    "CREATE TABLE facts (session TEXT NOT NULL, name TEXT NOT NULL, text BLOB NOT NULL,"
	                    " PRIMARY KEY (session, name));"),
	               err);
}

static bool load_checkpoint(struct conversation *conversation, struct err *err)
{
	OWNED(query)
	sqlite3_stmt *query =
	        db_query(conversation->store->db, "SELECT number, json FROM checkpoints WHERE session = ?", "t",
	                 conversation->session);

	if (!db_row(query))
		return db_read_whole(conversation->store->db, err);

	OWNED(json) json_t *messages = json_parse(db_bytes(query, 1), err);

	conversation->count = sqlite3_column_int64(query, 0);
	return messages && (json_array_extend(conversation->context, messages) == 0 ||
	                    err_set(err, ERR_INVALID, "its checkpoint is damaged"));
}

static sqlite3_stmt *messages_after(struct db *store, const char *session, int64_t number)
{
	return db_query(store, "SELECT number, json FROM messages WHERE session = ? AND number > ? ORDER BY number",
	                "ti", session, number);
}

static bool load_messages(struct conversation *conversation, struct err *err)
{
	OWNED(query)
	sqlite3_stmt *query = messages_after(conversation->store->db, conversation->session, conversation->count);

	while (db_row(query)) {
		OWNED(json) json_t *message = json_parse(db_bytes(query, 1), err);

		if (sqlite3_column_int64(query, 0) != ++conversation->count || !json_text_at(message, "role"))
			return err_set(err, ERR_INVALID, "message %" PRId64 " is damaged", conversation->count);
		messages_place(conversation->context, message);
	}
	return db_read_whole(conversation->store->db, err);
}

static bool load_facts(struct conversation *conversation, struct err *err)
{
	OWNED(query)
	sqlite3_stmt *query = db_query(conversation->store->db, "SELECT name, text FROM facts WHERE session = ?", "t",
	                               conversation->session);

	while (db_row(query))
		json_object_set_new(conversation->facts, db_text(query, 0), json_of_bytes(db_bytes(query, 1)));
	return db_read_whole(conversation->store->db, err);
}

struct conversation *conversation_new(struct store *store, const char *session)
{
	struct conversation *conversation = xalloc(sizeof(*conversation));

	*conversation = (struct conversation){store, xstrdup(session), json_array(), json_object(), json_object()};
	return conversation;
}

struct conversation *conversation_load(struct store *store, const char *session, struct err *err)
{
	struct conversation *conversation = conversation_new(store, session);

	if (store_db(store, err) && load_checkpoint(conversation, err) && load_messages(conversation, err) &&
	    load_facts(conversation, err))
		return conversation;
	err_context(err, "the stored conversation cannot be read; start a new session");
	conversation_free(conversation);
	return NULL;
}

void conversation_free(struct conversation *conversation)
{
	json_decref(conversation->context);
	json_decref(conversation->facts);
	json_decref(conversation->visited);
	json_decref(conversation->unsaved);
	free(conversation->session);
	free(conversation);
}

static struct db *writable(struct conversation *conversation, struct err *err)
{
	struct db *db = store_db(conversation->store, err);

	return db && db_has_room(db, err) ? db : NULL;
}

static bool save_message(struct conversation *conversation, int64_t number, const json_t *message, struct err *err)
{
	if (!conversation->store)
		return true;

	OWNED(buf) struct buf json = {0};
	struct db *db = writable(conversation, err);

	json_append(&json, message);
	return db && db_run(db_query(db, "REPLACE INTO messages VALUES (?, ?, ?)", "tib", conversation->session, number,
	                             buf_bytes(&json)),
	                    err);
}

static bool save_context(struct conversation *conversation, struct err *err)
{
	OWNED(buf) struct buf json = {0};
	struct db *db = writable(conversation, err);

	json_append(&json, conversation->context);
	return db && db_run(db_query(db, "REPLACE INTO checkpoints VALUES (?, ?, ?)", "tib", conversation->session,
	                             conversation->count, buf_bytes(&json)),
	                    err);
}

static bool save_fact(struct conversation *conversation, const char *name, struct bytes text, struct err *err)
{
	struct db *db = writable(conversation, err);

	return db &&
	       db_run(db_query(db, "REPLACE INTO facts VALUES (?, ?, ?)", "ttb", conversation->session, name, text),
	              err);
}

void conversation_fall_behind(struct conversation *conversation)
{
	conversation->unsaved = conversation->unsaved ?: json_array();
}

bool conversation_catch_up(struct conversation *conversation)
{
	struct err *err = &conversation->why_unsaved;
	json_t *unsaved = conversation->unsaved;

	if (!unsaved)
		return true;
	for (size_t left; (left = json_array_size(unsaved)); json_array_remove(unsaved, 0))
		if (!save_message(conversation, conversation->count - (int64_t)left + 1, json_array_get(unsaved, 0),
		                  err))
			return false;
	if (conversation->count) {
		EACH_MEMBER (name, fact, conversation->facts)
			if (!save_fact(conversation, name, member_bytes(conversation->facts, name), err))
				return false;
		if (!save_context(conversation, err))
			return false;
	}
	json_decref(unsaved);
	conversation->unsaved = NULL;
	return true;
}

/* After a failure to save. A full disk must not stop the conversation that would clean it. */
static bool put_off(struct conversation *conversation, struct err *err)
{
	if (err->code != ERR_LIMIT && err->code != ERR_UNAVAILABLE)
		return err_context(err, "saving the conversation");
	conversation->why_unsaved = *err;
	*err = (struct err){0};
	conversation_fall_behind(conversation);
	return true;
}

bool conversation_add(struct conversation *conversation, json_t *message, struct err *err)
{
	if (conversation_catch_up(conversation) && !save_message(conversation, conversation->count + 1, message, err) &&
	    !put_off(conversation, err))
		return false;
	if (conversation->unsaved)
		json_array_append_new(conversation->unsaved, json_deep_copy(message));
	conversation->count++;
	messages_place(conversation->context, message);
	return true;
}

bool conversation_reword(struct conversation *conversation, const char *text, struct err *err)
{
	size_t last = json_array_size(conversation->context) - 1, unsaved = json_array_size(conversation->unsaved);
	OWNED(json) json_t *message = json_copy(json_array_get(conversation->context, last));

	json_object_set_new(message, "text", json_of_text(text));
	json_object_del(message, "tokens");
	json_array_remove(conversation->context, last);
	json_array_remove(conversation->unsaved, unsaved - 1);
	conversation->count--;
	return conversation_add(conversation, message, err);
}

bool conversation_repair(struct conversation *conversation, size_t *repaired, struct err *err)
{
	OWNED(json) json_t *unanswered = messages_unanswered(conversation->context);

	*repaired = json_array_size(unanswered);
	EACH_ITEM (call, unanswered) {
		OWNED(json) json_t *result = message_answering(call, true, bytes_of(unknown_outcome));

		if (!conversation_add(conversation, result, err))
			return false;
	}
	return true;
}

bool conversation_checkpoint(struct conversation *conversation, struct err *err)
{
	return !conversation->store || conversation->unsaved || save_context(conversation, err) ||
	       put_off(conversation, err);
}

bool conversation_remember(struct conversation *conversation, const char *name, struct bytes text, struct err *err)
{
	text.at = text.at ?: "";
	if (conversation->store && conversation->count && !conversation->unsaved &&
	    !save_fact(conversation, name, text, err) && !put_off(conversation, err))
		return false;
	json_object_set_new(conversation->facts, name, json_of_bytes(text));
	return true;
}

const char *conversation_recall(const struct conversation *conversation, const char *name)
{
	return json_text_at(conversation->facts, name);
}

bool conversation_export(struct db *store, const char *session, bool has_messages, int64_t *after, struct buf *out,
                         struct err *err)
{
	OWNED(query) sqlite3_stmt *query = messages_after(store, session, *after);
	OWNED(json) json_t *name = json_of_text(session);

	if (!*after) {
		buf_printf(out, "{\"version\":%d,\"session\":", EXPORT_VERSION);
		json_append(out, name);
		buf_puts(out, ",\"messages\":[");
	}
	while (db_row(query)) {
		struct bytes json = db_bytes(query, 1);

		buf_puts(out, *after ? ",\n" : "\n");
		buf_add(out, json.at, json.n);
		*after = sqlite3_column_int64(query, 0);
		if (out->n >= EXPORT_PIECE_BYTES)
			return true;
	}
	if (has_messages && !*after)
		return db_read_whole(store, err) &&
		       err_set(err, ERR_NOT_FOUND,
		               "this session's conversation is lost, since conversations.db no longer holds it");
	buf_puts(out, "\n]}\n");
	*after = 0;
	return db_read_whole(store, err);
}

/* The checkpoint goes first: without it, what is left after a crash is still a whole conversation. */
bool conversation_delete(struct db *store, const char *session, struct err *err)
{
	return db_run(db_query(store, "PRAGMA secure_delete = ON", ""), err) &&
	       db_run(db_query(store, "DELETE FROM checkpoints WHERE session = ?", "t", session), err) &&
	       db_run(db_query(store, "DELETE FROM facts WHERE session = ?", "t", session), err) &&
	       db_run(db_query(store, "DELETE FROM messages WHERE session = ?", "t", session), err) &&
	       db_run(db_query(store, "PRAGMA incremental_vacuum", ""), err) &&
	       db_run(db_query(store, "PRAGMA wal_checkpoint(TRUNCATE)", ""), err);
}
