/* Conversations, in memory and in the store. */
#include "brain/conversation.h"

#include <inttypes.h>

#include "common/os/file.h"

#define EXPORT_VERSION 1
#define EXPORT_PIECE_BYTES (4 * MIB) /* with one more message, a piece still fits a frame */

static const char unknown_outcome[] =
        "waldo stopped while this call was open, so its outcome is unknown: it may have run in full, in part or "
        "not at all. It was not run again. Check what it did before you repeat it.";

struct db *store_open(const char *folder, struct err *err)
{
	OWNED(mem) char *path = xformat("%s/conversations.db", folder);

	if (!folder_make_private(folder, err))
		return NULL;
	return db_open(
	        path,
	        STRS("CREATE TABLE messages (session TEXT NOT NULL, number INTEGER NOT NULL, json BLOB NOT NULL,"
	             " PRIMARY KEY (session, number));"
	             "CREATE TABLE checkpoints (session TEXT PRIMARY KEY, number INTEGER NOT NULL, json BLOB NOT NULL);"
	             "CREATE TABLE facts (session TEXT NOT NULL, name TEXT NOT NULL, text BLOB NOT NULL,"
	             " PRIMARY KEY (session, name));"),
	        err);
}

/* db_row ends alike at the last row and on a failure, which must not pass for a short history. */
static bool read_whole(sqlite3_stmt *query, struct err *err)
{
	sqlite3 *db = sqlite3_db_handle(query);

	if (!query)
		return err_set(err, ERR_FAILED, "the store is damaged");
	return sqlite3_errcode(db) == SQLITE_OK || sqlite3_errcode(db) == SQLITE_DONE ||
	       err_set(err, ERR_FAILED, "%s", sqlite3_errmsg(db));
}

static bool load_checkpoint(struct conversation *conversation, struct err *err)
{
	OWNED(query)
	sqlite3_stmt *query = db_query(conversation->store, "SELECT number, json FROM checkpoints WHERE session = ?",
	                               "t", conversation->session);

	if (!db_row(query))
		return read_whole(query, err);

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
	sqlite3_stmt *query = messages_after(conversation->store, conversation->session, conversation->count);

	while (db_row(query)) {
		OWNED(json) json_t *message = json_parse(db_bytes(query, 1), err);

		conversation->count = sqlite3_column_int64(query, 0);
		if (!json_text_at(message, "role"))
			return err_set(err, ERR_INVALID, "message %" PRId64 " is damaged", conversation->count);
		messages_place(conversation->context, message);
	}
	return read_whole(query, err);
}

static bool load_facts(struct conversation *conversation, struct err *err)
{
	OWNED(query)
	sqlite3_stmt *query = db_query(conversation->store, "SELECT name, text FROM facts WHERE session = ?", "t",
	                               conversation->session);

	while (db_row(query))
		json_object_set_new(conversation->facts, db_text(query, 0), json_of_bytes(db_bytes(query, 1)));
	return read_whole(query, err);
}

struct conversation *conversation_load(struct db *store, const char *session, struct err *err)
{
	struct conversation *conversation = xalloc(sizeof(*conversation));

	*conversation = (struct conversation){store, xstrdup(session), json_array(), json_object()};
	if (load_checkpoint(conversation, err) && load_messages(conversation, err) && load_facts(conversation, err))
		return conversation;
	err_context(err, "the stored conversation cannot be read; start a new session");
	conversation_free(conversation);
	return NULL;
}

void conversation_free(struct conversation *conversation)
{
	if (!conversation)
		return;
	json_decref(conversation->context);
	json_decref(conversation->facts);
	free(conversation->session);
	free(conversation);
}

static bool save(sqlite3_stmt *query, struct err *err)
{
	return db_run(query, err) || err_context(err, "saving the conversation");
}

bool conversation_add(struct conversation *conversation, json_t *message, struct err *err)
{
	OWNED(buf) struct buf json = {0};

	json_append(&json, message);
	if (!save(db_query(conversation->store, "INSERT INTO messages VALUES (?, ?, ?)", "tib", conversation->session,
	                   conversation->count + 1, buf_bytes(&json)),
	          err))
		return false;
	conversation->count++;
	messages_place(conversation->context, message);
	return true;
}

bool conversation_repair(struct conversation *conversation, size_t *repaired, struct err *err)
{
	OWNED(json) json_t *unanswered = messages_unanswered(conversation->context);
	json_t *call;
	size_t i;

	*repaired = json_array_size(unanswered);
	json_array_foreach (unanswered, i, call) {
		OWNED(json) json_t *result = message_answering(call, true, bytes_of(unknown_outcome));

		if (!conversation_add(conversation, result, err))
			return false;
	}
	return true;
}

bool conversation_checkpoint(struct conversation *conversation, struct err *err)
{
	OWNED(buf) struct buf json = {0};

	json_append(&json, conversation->context);
	return save(db_query(conversation->store, "REPLACE INTO checkpoints VALUES (?, ?, ?)", "tib",
	                     conversation->session, conversation->count, buf_bytes(&json)),
	            err);
}

bool conversation_remember(struct conversation *conversation, const char *name, struct bytes text, struct err *err)
{
	text.at = text.at ?: "";
	if (conversation->count && !save(db_query(conversation->store, "REPLACE INTO facts VALUES (?, ?, ?)", "ttb",
	                                          conversation->session, name, text),
	                                 err))
		return false;
	json_object_set_new(conversation->facts, name, json_of_bytes(text));
	return true;
}

const char *conversation_recall(const struct conversation *conversation, const char *name)
{
	return json_text_at(conversation->facts, name);
}

bool conversation_export(struct db *store, const char *session, int64_t *after, struct buf *out, struct err *err)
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
	buf_puts(out, "\n]}\n");
	*after = 0;
	return read_whole(query, err);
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
