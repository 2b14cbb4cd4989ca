#include "brain/models/cache.h"

#include "brain/providers/wire.h"
#include "common/os/os.h"

/* They can be fetched again, so they are no part of the store's format, and are made when first written. */
static bool make_tables(struct db *db, struct err *err)
{
	return (db || err_set(err, ERR_UNAVAILABLE, "the brain's store cannot be opened")) && db_has_room(db, err) &&
	       db_run(db_query(db,
	                       "CREATE TABLE IF NOT EXISTS model_sources (source TEXT PRIMARY KEY, fetched INTEGER,"
	                       " tried INTEGER, failure TEXT) WITHOUT ROWID",
	                       ""),
	              err) &&
	       db_run(db_query(db,
	                       "CREATE TABLE IF NOT EXISTS model_cards (source TEXT, name TEXT, service TEXT, api TEXT,"
	                       " is_alias INTEGER, json BLOB, PRIMARY KEY (source, name, service)) WITHOUT ROWID",
	                       ""),
	              err);
}

struct cache_state cache_state(struct db *db, const char *source)
{
	OWNED(query)
	sqlite3_stmt *query =
	        db_query(db, "SELECT fetched, tried, failure FROM model_sources WHERE source = ?", "t", source);
	struct cache_state state = {0};

	if (!db_row(query))
		return state;
	state.fetched_ms = sqlite3_column_int64(query, 0);
	state.tried_ms = sqlite3_column_int64(query, 1);
	err_set(&state.failure, ERR_UNAVAILABLE, "%s", db_text(query, 2) ?: "");
	return state;
}

void cache_note_failure(struct db *db, const char *source, const struct err *failure)
{
	if (make_tables(db, IGNORED))
		db_run(db_query(
		               db,
		               "INSERT INTO model_sources VALUES (?, 0, ?, ?) ON CONFLICT DO UPDATE SET tried = ?2, failure = ?3",
		               "tit", source, clock_unix_ms(), failure->text),
		       IGNORED);
}

/* A model's own name outranks another's alias, and among equals the first wins. */
static bool save_row(struct db *db, struct cache_shelf shelf, const char *name, bool is_alias, struct bytes json,
                     struct err *err)
{
	return db_run(db_query(db,
	                       "INSERT INTO model_cards VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
	                       " SET is_alias = ?5, json = ?6 WHERE is_alias > ?5",
	                       "ttttib", shelf.source, name, shelf.id, shelf.api, (int64_t)is_alias, json),
	              err);
}

static bool save_card(struct db *db, struct cache_shelf shelf, const json_t *card, struct err *err)
{
	OWNED(buf) struct buf json = {0};

	json_append(&json, card);
	EACH_ITEM (alias, wire_at(card, "aliases"))
		if (!save_row(db, shelf, json_string_value(alias), true, buf_bytes(&json), err))
			return false;
	return save_row(db, shelf, json_text_at(card, "id"), false, buf_bytes(&json), err);
}

static bool replace(struct db *db, const char *source, const json_t *services, struct err *err)
{
	if (!db_run(db_query(db, "DELETE FROM model_cards WHERE source = ?", "t", source), err))
		return false;
	EACH_ITEM (service, services) {
		struct cache_shelf shelf = {source, json_text_at(service, "id"), json_text_at(service, "api")};

		EACH_ITEM (card, wire_at(service, "cards"))
			if (!save_card(db, shelf, card, err))
				return false;
	}
	return db_run(
	        db_query(db, "REPLACE INTO model_sources VALUES (?1, ?2, ?2, NULL)", "ti", source, clock_unix_ms()),
	        err);
}

bool cache_save(struct db *db, const char *source, const json_t *services, struct err *err)
{
	if (!make_tables(db, err) || !db_run(db_query(db, "BEGIN", ""), err))
		return false;
	if (replace(db, source, services, err) && db_run(db_query(db, "COMMIT", ""), err))
		return true;
	db_run(db_query(db, "ROLLBACK", ""), IGNORED);
	return false;
}

json_t *cache_card(struct db *db, struct cache_shelf shelf, const char *name)
{
	OWNED(query)
	sqlite3_stmt *query =
	        db_query(db, "SELECT json FROM model_cards WHERE source = ? AND name = ? AND (service = ? OR api = ?)",
	                 "tttt", shelf.source, name, shelf.id, shelf.api);

	return db_row(query) ? json_parse(db_bytes(query, 0), IGNORED) : NULL;
}

json_t *cache_cards(struct db *db, struct cache_shelf shelf)
{
	json_t *cards = json_array();
	sqlite3_stmt *query = db_query(db,
	                               "SELECT json FROM model_cards WHERE source = ? AND (service = ? OR api = ?)"
	                               " AND NOT is_alias GROUP BY name",
	                               "ttt", shelf.source, shelf.id, shelf.api);

	while (db_row(query))
		json_array_append_new(cards, json_parse(db_bytes(query, 0), IGNORED));
	return cards;
}
