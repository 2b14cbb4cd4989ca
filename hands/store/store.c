#include "hands/store/store.h"

#include "common/os/file.h"
#include "common/os/log.h"
#include "hands/store/abandoned.h"
#include "hands/store/places.h"

#define DAY_MS (24LL * 60 * 60 * 1000)
#define TRIM_BATCH 2000
#define REMOTE_MARK "ssh " /* no path starts so */

/* Nothing reads sessions.grants, which had a client's flags. */
static const char schema_1[] =
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, title TEXT, tier TEXT,"
        "  read_only INTEGER, running INTEGER, turns INTEGER, last_seq INTEGER, turn_seq INTEGER, created INTEGER,"
        "  updated INTEGER, outside TEXT, grants BLOB) WITHOUT ROWID;"
        "CREATE INDEX sessions_by_time ON sessions (updated);"
        "CREATE TABLE events (session TEXT NOT NULL, seq INTEGER NOT NULL, time INTEGER, type TEXT, body BLOB,"
        "  PRIMARY KEY (session, seq)) WITHOUT ROWID;"
        "CREATE TABLE notes (session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, text TEXT NOT NULL);"
        "CREATE TABLE grants (id INTEGER PRIMARY KEY AUTOINCREMENT, workspace TEXT NOT NULL,"
        "  session TEXT REFERENCES sessions ON DELETE CASCADE, kind TEXT NOT NULL, target TEXT, created INTEGER);"
        "CREATE INDEX grants_by_workspace ON grants (workspace);";

static const char schema_2[] = "ALTER TABLE sessions ADD messages INTEGER NOT NULL DEFAULT 0";

/* The replies of earlier releases have no price. */
static const char schema_3[] =
        "ALTER TABLE sessions ADD cost INTEGER NOT NULL DEFAULT 0;"
        "ALTER TABLE sessions ADD priced INTEGER NOT NULL DEFAULT 0;"
        "ALTER TABLE sessions ADD unpriced INTEGER NOT NULL DEFAULT 0;"
        "UPDATE sessions SET unpriced = max(messages > 1, (SELECT count(*) FROM events WHERE session = id AND type = 'usage'))";

static const char schema_4[] =
        "ALTER TABLE sessions ADD cut_off INTEGER NOT NULL DEFAULT 0;"
        "ALTER TABLE sessions ADD schedule TEXT;"
        "ALTER TABLE sessions ADD remote TEXT;"
        "CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, seen INTEGER NOT NULL,"
        "  session TEXT REFERENCES sessions ON DELETE CASCADE, turn INTEGER, body BLOB NOT NULL, UNIQUE (session, turn));";

/* last_seq is saved only at the edges of a turn, and events may be trimmed, so both count. So is `messages`, but a
 * model that has answered was sent one. */
#define SELECT_SESSIONS \
	"SELECT id, workspace, title, tier, read_only, running, turns," \
	"  max(last_seq, coalesce((SELECT max(seq) FROM events WHERE session = id), 0))," \
	"  turn_seq, created, updated, outside," \
	"  max(messages, title IS NOT NULL AND" \
	"   EXISTS (SELECT 1 FROM events WHERE session = id AND type = 'usage')), cost, priced, unpriced," \
	"  cut_off, schedule, remote FROM sessions "

static void read_session(sqlite3_stmt *row, struct arena *arena, struct session_record *record)
{
	record->info = (struct session_info){
	        .id = arena_text(arena, db_text(row, 0)),
	        .workspace = arena_text(arena, db_text(row, 1)),
	        .title = arena_text(arena, db_text(row, 2)),
	        .tier = arena_text(arena, db_text(row, 3)),
	        .isolated = !str_eq(db_text(row, 3), "host"),
	        .read_only = sqlite3_column_int(row, 4),
	        .running = sqlite3_column_int(row, 5),
	        .turns = sqlite3_column_int64(row, 6),
	        .last_seq = sqlite3_column_int64(row, 7),
	        .turn_seq = sqlite3_column_int64(row, 8),
	        .created = sqlite3_column_int64(row, 9),
	        .updated = sqlite3_column_int64(row, 10),
	        .total = {sqlite3_column_int64(row, 13), sqlite3_column_int64(row, 14), sqlite3_column_int64(row, 15)},
	        .cut_off = sqlite3_column_int(row, 16),
	        .schedule = arena_text(arena, db_text(row, 17)),
	        .remote = arena_text(arena, db_text(row, 18)),
	};
	record->name = record->info.workspace;
	record->messages = sqlite3_column_int64(row, 12);
	record->outside = arena_text(arena, db_text(row, 11));
}

static void end_abandoned_turns(struct hands *hands)
{
	OWNED(arena) struct arena arena = {0};
	struct session_record record;
	struct err err;

	for (;;) {
		sqlite3_stmt *query = db_query(hands->store, SELECT_SESSIONS "WHERE running LIMIT 1", "");

		if (!db_row(query))
			return;
		read_session(query, &arena, &record);
		query_release(&query);
		if (!abandoned_end(hands, &record, &err)) {
			log_line("hands", "%s", err.text);
			return;
		}
	}
}

static bool has_unseen_cut(struct hands *hands)
{
	OWNED(query)
	sqlite3_stmt *query =
	        db_query(hands->store,
	                 "SELECT 1 FROM inbox JOIN sessions ON sessions.id = session WHERE NOT seen AND cut_off", "");

	return db_row(query);
}

struct db *store_db(struct hands *hands, struct err *err)
{
	if (!hands->store) {
		OWNED(mem) char *path = xformat("%s/hands.db", hands->paths.state);

		hands->store = db_open(path, STRS(schema_1, schema_2, schema_3, schema_4), err);
		if (hands->store)
			end_abandoned_turns(hands);
		if (hands->store && has_unseen_cut(hands))
			timer_set(hands->cut_off_news, 0);
	}
	return hands->store;
}

void store_drop_if_damaged(struct hands *hands)
{
	if (!db_is_damaged(hands->store))
		return;
	db_close(hands->store);
	hands->store = NULL;
}

const char *store_log_path(const struct hands *hands, struct arena *arena)
{
	return arena_format(arena, "%s/hands.db-wal", hands->paths.state);
}

const char *store_remote_name(const char *host, const char *workspace, struct arena *arena)
{
	return arena_format(arena, REMOTE_MARK "%s %s", host, workspace);
}

const char *store_workspace(struct hands *hands, const char *name)
{
	const char *space = str_starts(name, REMOTE_MARK) ? strchr(name + strlen(REMOTE_MARK), ' ') : NULL;

	return space ? space + 1 : places_path(hands, name);
}

static const char *name_of(struct hands *hands, const char *workspace)
{
	return str_starts(workspace, REMOTE_MARK) ? workspace : places_name(hands, workspace);
}

bool store_find_session(struct hands *hands, const char *id, const char *workspace, struct arena *arena,
                        struct session_record *record, struct err *err)
{
	const char *name = id ? NULL : name_of(hands, workspace);
	struct db *db = store_db(hands, err);

	if (!db)
		return false;

	OWNED(query)
	sqlite3_stmt *query =
	        id ? db_query(db, SELECT_SESSIONS "WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", "t", id)
	           : db_query(db, SELECT_SESSIONS "WHERE workspace = ? AND turns ORDER BY updated DESC LIMIT 1", "t",
	                      name);

	if (!db_row(query))
		return db_read_whole(db, err) &&
		       err_set(err, ERR_NOT_FOUND, "there is no session %s%s; `waldo sessions` lists them%s",
		               id ? "" : "in ", id ? id : workspace,
		               id || *name
		                       ? ""
		                       : ", and `waldo adopt OLD-PATH` finds those of a folder moved from another disk");
	read_session(query, arena, record);
	if (db_row(query))
		return err_set(err, ERR_INVALID, "more than one session begins with \"%s\"; give more of the ID", id);
	if (id && !record->info.remote)
		places_follow(hands, places_path(hands, record->name));
	record->info.workspace = arena_text(arena, store_workspace(hands, record->name));
	return true;
}

bool store_save_session(struct hands *hands, const struct session_record *record, struct err *err)
{
	const struct session_info *info = &record->info;
	struct db *db = store_db(hands, err);

	return db &&
	       db_run(db_query(
	                      db,
	                      "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?)"
	                      " ON CONFLICT DO UPDATE SET"
	                      " title = ?3, tier = ?4, read_only = ?5, running = ?6, turns = ?7, last_seq = ?8,"
	                      " turn_seq = ?9, updated = ?11, outside = ?12, messages = ?13,"
	                      " cost = ?14, priced = ?15, unpriced = ?16, cut_off = ?17",
	                      "ttttiiiiiiitiiiiitt", info->id, record->name, info->title, info->tier,
	                      (int64_t)info->read_only, (int64_t)info->running, info->turns, info->last_seq,
	                      info->turn_seq, info->created, info->updated, record->outside, record->messages,
	                      info->total.cost, info->total.priced_replies, info->total.unpriced_replies,
	                      (int64_t)info->cut_off, info->schedule, info->remote),
	              err);
}

bool store_list_sessions(struct hands *hands, struct sessions wanted, struct arena *arena,
                         struct session_info_list *list, struct err *err)
{
	const char *name = name_of(hands, wanted.workspace ?: hands->paths.home);
	struct db *db = store_db(hands, err);
	struct session_record record;

	if (!db)
		return false;

	sqlite3_stmt *query =
	        db_query(db,
	                 SELECT_SESSIONS
	                 "WHERE (?1 IS NULL OR workspace = ?1) AND (?3 IS NULL OR id = ?3) AND"
	                 " (?4 < 1 OR running OR id IN (SELECT id FROM (SELECT id, row_number() OVER"
	                 "  (PARTITION BY workspace ORDER BY updated DESC) AS nth FROM sessions) WHERE nth <= ?4))"
	                 " ORDER BY updated DESC LIMIT ?2",
	                 "titi", wanted.workspace ? name : NULL, wanted.limit, wanted.id, wanted.each);

	while (db_row(query)) {
		read_session(query, arena, &record);
		record.info.workspace = arena_text(arena, store_workspace(hands, record.name));
		*LIST_PUSH(arena, *list) = record.info;
	}
	return db_read_whole(db, err);
}

bool store_delete_session(struct hands *hands, const char *id, struct err *err)
{
	struct db *db = store_db(hands, err);

	return db && db_run(db_query(db, "DELETE FROM events WHERE session = ?", "t", id), err) &&
	       db_run(db_query(db, "DELETE FROM sessions WHERE id = ?", "t", id), err) &&
	       db_run(db_query(db, "PRAGMA incremental_vacuum", ""), err);
}

bool store_add_events(struct hands *hands, const char *session, struct numbered_events events, struct err *err)
{
	struct db *db = store_db(hands, err);
	bool added = db && db_has_room(db, err) && db_run(db_query(db, "BEGIN", ""), err);

	FOR_EACH (event, events)
		added = added && db_run(db_query(db, "INSERT INTO events VALUES (?, ?, ?, ?, ?)", "tiitb", session,
		                                 event->seq, event->time, event->type, event->body),
		                        err);
	if (added && db_run(db_query(db, "COMMIT", ""), err))
		return true;
	if (db)
		db_run(db_query(db, "ROLLBACK", ""), IGNORED);
	return false;
}

sqlite3_stmt *store_events_after(struct hands *hands, const char *session, int64_t seq)
{
	struct db *db = store_db(hands, IGNORED);

	return db ? db_query(db, "SELECT seq, time, type, body FROM events WHERE session = ? AND seq > ? ORDER BY seq",
	                     "ti", session, seq)
	          : NULL;
}

sqlite3_stmt *store_events_of(struct hands *hands, const char *session, const char *type)
{
	struct db *db = store_db(hands, IGNORED);

	return db ? db_query(db, "SELECT seq, body FROM events WHERE session = ? AND type = ? ORDER BY seq", "tt",
	                     session, type)
	          : NULL;
}

bool store_copy_events(struct hands *hands, const char *from, const char *to, struct err *err)
{
	struct db *db = store_db(hands, err);

	return db && db_has_room(db, err) &&
	       db_run(db_query(db, "INSERT INTO events SELECT ?, seq, time, type, body FROM events WHERE session = ?",
	                       "tt", to, from),
	              err);
}

bool store_drop_events(struct hands *hands, const char *session, int64_t from_seq, struct err *err)
{
	struct db *db = store_db(hands, err);

	return db &&
	       db_run(db_query(db, "DELETE FROM events WHERE session = ? AND seq >= ?", "ti", session, from_seq), err);
}

bool store_add_note(struct hands *hands, const char *session, const char *text, struct err *err)
{
	struct db *db = store_db(hands, err);

	return db &&
	       db_run(db_query(db, "INSERT INTO notes SELECT id, ? FROM sessions WHERE id = ?", "tt", text, session),
	              err);
}

static struct strs first_column(sqlite3_stmt *query, struct arena *arena)
{
	struct strs texts = {0};

	while (db_row(query))
		strs_add(arena, &texts, arena_text(arena, db_text(query, 0)));
	return texts;
}

struct db *store_db_if_made(struct hands *hands)
{
	OWNED(mem) char *path = xformat("%s/hands.db", hands->paths.state);

	return hands->store || file_info(path).kind != FILE_MISSING ? store_db(hands, IGNORED) : NULL;
}

struct strs store_workspaces(struct hands *hands, struct arena *arena)
{
	struct db *db = store_db_if_made(hands);

	return db ? first_column(db_query(db,
	                                  "SELECT workspace FROM sessions WHERE remote IS NULL"
	                                  " UNION SELECT workspace FROM grants WHERE workspace != '*'",
	                                  ""),
	                         arena)
	          : (struct strs){0};
}

void store_hand_over(struct hands *hands, const char *from, const char *to, int64_t since)
{
	struct db *db = store_db_if_made(hands);
	struct err err;

	EACH_LINKED (record, hands->records)
		if (str_eq(record->name, from) && record->info.created >= since)
			record->name = to;
	if (db && !(db_run(db_query(db, "UPDATE sessions SET workspace = ? WHERE workspace = ? AND created >= ?", "tti",
	                            to, from, since),
	                   &err) &&
	            db_run(db_query(db, "UPDATE grants SET workspace = ? WHERE workspace = ? AND created >= ?", "tti",
	                            to, from, since),
	                   &err)))
		log_line("hands", "cannot move a workspace's sessions: %s", err.text);
}

void store_note_workspace(struct hands *hands, const char *name, const char *text)
{
	struct db *db = store_db_if_made(hands);
	struct err err;

	if (db &&
	    !db_run(db_query(db, "INSERT INTO notes SELECT id, ? FROM sessions WHERE workspace = ?", "tt", text, name),
	            &err))
		log_line("hands", "cannot tell sessions of a move: %s", err.text);
}

struct strs store_take_notes(struct hands *hands, const char *session, struct arena *arena)
{
	return first_column(db_query(hands->store, "DELETE FROM notes WHERE session = ? RETURNING text", "t", session),
	                    arena);
}

struct strs store_expired_sessions(struct hands *hands, struct arena *arena)
{
	int64_t days = hands->settings.history_days;

	return first_column(db_query(hands->store, "SELECT id FROM sessions WHERE updated < ? LIMIT 100", "i",
	                             days ? clock_unix_ms() - days * DAY_MS : 0),
	                    arena);
}

static bool is_over_size(struct hands *hands)
{
	OWNED(query)
	sqlite3_stmt *query = db_query(
	        hands->store,
	        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
	        "");

	return hands->settings.history_size && db_row(query) &&
	       sqlite3_column_int64(query, 0) > hands->settings.history_size;
}

bool store_trim_events(struct hands *hands)
{
	OWNED(arena) struct arena arena = {0};

	if (!is_over_size(hands))
		return false;

	struct strs oldest = first_column(
	        db_query(
	                hands->store,
	                "SELECT id FROM sessions WHERE EXISTS (SELECT 1 FROM events WHERE session = id) ORDER BY updated LIMIT 1",
	                ""),
	        &arena);

	return oldest.n &&
	       db_run(db_query(
	                      hands->store,
	                      "DELETE FROM events WHERE session = ?1 AND seq < ?2 + (SELECT min(seq) FROM events WHERE session = ?1)",
	                      "ti", oldest.at[0], (int64_t)TRIM_BATCH),
	              IGNORED) &&
	       db_run(db_query(hands->store, "PRAGMA incremental_vacuum", ""), IGNORED);
}
