#include "common/store/db.h"

#include "common/os/file.h"
#include "common/store/notices.h"

#define BUSY_MS 5000
#define VERSION_MAX 1000 /* beyond any release */
#define ROOM_BYTES (256 * KIB)

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

struct db {
	sqlite3 *sqlite;
	struct prepared *prepared;
	size_t count;
};

static const char *path_of(sqlite3 *sqlite)
{
	return sqlite3_db_filename(sqlite, "main") ?: "";
}

static const char *folder_of(const char *path, struct arena *arena)
{
	size_t n = strlen(path);

	while (n && path[n - 1] != '/' && path[n - 1] != '\\')
		n--;
	return arena_copy(arena, path, n);
}

static bool lacks_room(const char *path, struct err *err)
{
	OWNED(arena) struct arena arena = {0};

	return folder_room(folder_of(path, &arena)) < ROOM_BYTES &&
	       !err_set(err, ERR_LIMIT, "the disk that holds %s is full", path);
}

static void announce_damage(const char *path, const char *why)
{
	OWNED(arena) struct arena arena = {0};

	notices_leave(
	        folder_of(path, &arena),
	        "%s was damaged (%s). It is kept as %s, and waldo goes on with an empty one, so the sessions that "
	        "it held cannot be resumed",
	        path, why, damaged_path(path, &arena));
}

/* Its log goes along under the name that SQLite looks for, and first, since SQLite would delete one that it found
 * alone. */
static bool set_aside(const char *path, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *aside = damaged_path(path, &arena);
	struct strs suffixes = STRS("-wal", "-journal", "");

	FOR_EACH (suffix, suffixes)
		if (!file_rename(arena_format(&arena, "%s%s", path, *suffix),
		                 arena_format(&arena, "%s%s", aside, *suffix), err) &&
		    err->code != ERR_NOT_FOUND)
			return false;
	return file_remove(arena_format(&arena, "%s-shm", path), err);
}

/* This setting, which keeps a damaged store as it was found, is also the mark of one. */
static bool is_damaged(sqlite3 *sqlite)
{
	int marked = 0;

	sqlite3_db_config(sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, -1, &marked);
	return marked;
}

static bool damaged(sqlite3 *sqlite, const char *why, struct err *err)
{
	if (!is_damaged(sqlite))
		announce_damage(path_of(sqlite), why);
	sqlite3_db_config(sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	return err_set(err, ERR_UNAVAILABLE, "%s is damaged", path_of(sqlite));
}

static bool failed(sqlite3 *sqlite, struct err *err)
{
	int code = sqlite3_errcode(sqlite);

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		return damaged(sqlite, sqlite3_errstr(code), err);
	if ((code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
	    lacks_room(path_of(sqlite), err))
		return false;
	return err_set(err, code == SQLITE_FULL ? ERR_LIMIT : ERR_FAILED, "%s: %s", path_of(sqlite),
	               sqlite3_errmsg(sqlite));
}

static bool execute(struct db *db, const char *sql, struct err *err)
{
	return sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || failed(db->sqlite, err);
}

static bool read_number(struct db *db, const char *sql, size_t *number, struct err *err)
{
	sqlite3_stmt *query;

	if (sqlite3_prepare_v2(db->sqlite, sql, -1, &query, NULL) != SQLITE_OK)
		return failed(db->sqlite, err);

	bool read = sqlite3_step(query) == SQLITE_ROW || failed(db->sqlite, err);

	*number = (size_t)sqlite3_column_int64(query, 0);
	sqlite3_finalize(query);
	return read;
}

/* Under the write lock, since another process may be migrating too. */
static bool migrate(struct db *db, struct strs migrations, struct err *err)
{
	OWNED(mem) char *commit = xformat("PRAGMA user_version = %zu; COMMIT", migrations.n);
	size_t version = 0;

	if (!execute(db, "BEGIN IMMEDIATE", err) || !read_number(db, "PRAGMA user_version", &version, err))
		return false;
	for (; version < migrations.n; version++)
		if (!execute(db, migrations.at[version], err))
			return false;
	return execute(db, commit, err);
}

/* SQLite takes some wrong values in its header for those of a later SQLite. */
static bool check_header(struct db *db, size_t version, struct err *err)
{
	size_t tables = 0;

	if (!read_number(db, "SELECT count(*) FROM sqlite_schema", &tables, err) &&
	    sqlite3_errcode(db->sqlite) != SQLITE_ERROR)
		return false;
	return (version <= VERSION_MAX && !version == !tables) || damaged(db->sqlite, "its header is wrong", err);
}

static bool prepare_store(struct db *db, const char *path, struct strs migrations, struct err *err)
{
	size_t version = 0;

	sqlite3_busy_timeout(db->sqlite, BUSY_MS);
	if (!read_number(db, "PRAGMA user_version", &version, err) || !check_header(db, version, err))
		return false;
	if (version > migrations.n)
		return err_set(err, ERR_CONFLICT, "%s was written by a later release of waldo; upgrade to open it",
		               path);
	if (version == 0 && !execute(db, "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL", err))
		return false;
	return execute(db,
	               "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
	               "PRAGMA cache_size = -512; PRAGMA journal_size_limit = 8000000",
	               err) &&
	       (version == migrations.n || migrate(db, migrations, err)) &&
	       execute(db, "PRAGMA synchronous = NORMAL", err);
}

/* The start of the log's index (sqlite.org/walformat.html), which outlives a killed process but not a power cut. */
struct log_index {
	uint32_t version, unused, changes, flags, frames;
};

static bool read_index(os_handle file, struct log_index *index)
{
	return file_seek(file, 0, IGNORED) && handle_read(file, index, sizeof(*index), IGNORED) == sizeof(*index);
}

/* SQLite takes a damaged log for a torn one, and goes back to an earlier state without a word: one in which a grant may
 * not have been revoked yet. It rebuilds the index as it does so, with no changes counted. */
static bool log_has_lost_commits(const char *path)
{
	OWNED(mem) char *name = xformat("%s-shm", path);
	OWNED(handle) os_handle file = NO_HANDLE;
	struct log_index before, after;
	sqlite3 *sqlite = NULL;
	bool lost = file_info(name).modified_ms > clock_unix_ms() - clock_uptime_ms() &&
	            file_open(name, FILE_READ, &file, IGNORED) && read_index(file, &before) &&
	            sqlite3_open_v2(path, &sqlite, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
	            sqlite3_exec(sqlite, "PRAGMA user_version", NULL, NULL, NULL) == SQLITE_OK &&
	            read_index(file, &after) && !after.changes && after.frames < before.frames;

	sqlite3_close(sqlite);
	return lost;
}

/* What SQLite would take for a new store, or a sound one. */
static const char *find_silent_damage(const char *path)
{
	OWNED(mem) char *log = xformat("%s-wal", path);
	struct file_info file = file_info(path);

	if (file.kind == FILE_REGULAR && !file.size)
		return "it was empty";
	if (file.kind == FILE_MISSING && file_info(log).size)
		return "only its log was left";
	return log_has_lost_commits(path) ? "its log had lost changes" : NULL;
}

static struct db *connect_to(const char *path, struct strs migrations, struct err *err)
{
	struct db *db = xalloc(sizeof(*db));

	if (sqlite3_open(path, &db->sqlite) == SQLITE_OK) {
		if (prepare_store(db, path, migrations, err))
			return db;
	} else if (!lacks_room(path, err)) {
		err_set(err, ERR_FAILED, "cannot open %s: %s", path, sqlite3_errmsg(db->sqlite));
	}
	db_close(db);

	/* One that could not be begun must not pass for one that was emptied. */
	if (file_info(path).kind == FILE_REGULAR && !file_info(path).size)
		file_remove(path, IGNORED);
	return NULL;
}

struct db *db_open(const char *path, struct strs migrations, struct err *err)
{
	const char *damage = find_silent_damage(path);

	if (damage) {
		announce_damage(path, damage);
		if (!set_aside(path, err))
			return NULL;
	}

	struct db *db = connect_to(path, migrations, err);

	return db || err->code != ERR_UNAVAILABLE ? db : connect_to(path, migrations, err);
}

bool db_is_damaged(struct db *db)
{
	return db && is_damaged(db->sqlite);
}

void db_check(struct db *db)
{
	size_t faults = 0;

	if (db &&
	    read_number(db, "SELECT count(*) FROM pragma_quick_check(1) WHERE quick_check != 'ok'", &faults, IGNORED) &&
	    faults)
		damaged(db->sqlite, "it failed SQLite's check", IGNORED);
}

void db_close(struct db *db)
{
	if (!db)
		return;

	OWNED(mem) char *damaged_one = db->sqlite && is_damaged(db->sqlite) ? xstrdup(path_of(db->sqlite)) : NULL;

	for (size_t i = 0; i < db->count; i++)
		sqlite3_finalize(db->prepared[i].statement);
	sqlite3_close(db->sqlite);
	if (damaged_one)
		set_aside(damaged_one, IGNORED);
	free(db->prepared);
	free(db);
}

bool db_has_room(struct db *db, struct err *err)
{
	return !lacks_room(path_of(db->sqlite), err);
}

static sqlite3_stmt *statement_for(struct db *db, const char *sql)
{
	sqlite3_stmt *statement;

	for (size_t i = 0; i < db->count; i++)
		if (db->prepared[i].sql == sql)
			return db->prepared[i].statement;
	if (sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK) {
		failed(db->sqlite, IGNORED);
		return NULL;
	}
	db->prepared = xgrow(db->prepared, db->count + 1, sizeof(*db->prepared));
	db->prepared[db->count++] = (struct prepared){sql, statement};
	return statement;
}

sqlite3_stmt *db_query(struct db *db, const char *sql, const char *types, ...)
{
	sqlite3_stmt *query = db ? statement_for(db, sql) : NULL;
	va_list args;

	if (!query)
		return NULL;
	sqlite3_reset(query);
	va_start(args, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 'i') {
			sqlite3_bind_int64(query, i + 1, va_arg(args, int64_t));
		} else if (types[i] == 't') {
			sqlite3_bind_text(query, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
		} else {
			struct bytes blob = va_arg(args, struct bytes);

			sqlite3_bind_blob64(query, i + 1, blob.at ? blob.at : "", blob.n, SQLITE_STATIC);
		}
	}
	va_end(args);
	return query;
}

bool db_row(sqlite3_stmt *query)
{
	int status = query ? sqlite3_step(query) : SQLITE_DONE;

	if (status == SQLITE_ROW)
		return true;
	if (status != SQLITE_DONE)
		failed(sqlite3_db_handle(query), IGNORED);
	sqlite3_reset(query);
	return false;
}

bool db_read_whole(struct db *db, struct err *err)
{
	int code = sqlite3_errcode(db->sqlite);

	return code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || failed(db->sqlite, err);
}

bool db_run(sqlite3_stmt *query, struct err *err)
{
	int status;

	if (!query)
		return err_set(err, ERR_UNAVAILABLE, "a store cannot be used; `waldo doctor` says why");
	do
		status = sqlite3_step(query);
	while (status == SQLITE_ROW);

	bool done = status == SQLITE_DONE || failed(sqlite3_db_handle(query), err);

	sqlite3_reset(query);
	return done;
}

bool db_sync(struct db *db, struct err *err)
{
	return execute(db, "PRAGMA wal_checkpoint(PASSIVE)", err);
}

const char *db_text(sqlite3_stmt *query, int column)
{
	return (const char *)sqlite3_column_text(query, column);
}

struct bytes db_bytes(sqlite3_stmt *query, int column)
{
	const char *at = sqlite3_column_blob(query, column);

	return (struct bytes){at, (size_t)sqlite3_column_bytes(query, column)};
}

void query_release(sqlite3_stmt **query)
{
	sqlite3_reset(*query);
}
