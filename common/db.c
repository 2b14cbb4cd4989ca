#include "common/db.h"

#define BUSY_MS 5000

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

struct db {
	sqlite3 *sqlite;
	struct prepared *prepared;
	size_t count;
};

static bool failed(sqlite3 *sqlite, struct err *err)
{
	const char *path = sqlite3_db_filename(sqlite, "main");

	return err_set(err, sqlite3_errcode(sqlite) == SQLITE_FULL ? ERR_LIMIT : ERR_FAILED, "%s: %s",
	               str_empty(path) ? "the store" : path, sqlite3_errmsg(sqlite));
}

static bool execute(struct db *db, const char *sql, struct err *err)
{
	return sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || failed(db->sqlite, err);
}

static bool read_version(struct db *db, size_t *version, struct err *err)
{
	sqlite3_stmt *query;

	if (sqlite3_prepare_v2(db->sqlite, "PRAGMA user_version", -1, &query, NULL) != SQLITE_OK)
		return failed(db->sqlite, err);

	bool read = sqlite3_step(query) == SQLITE_ROW || failed(db->sqlite, err);

	*version = (size_t)sqlite3_column_int64(query, 0);
	sqlite3_finalize(query);
	return read;
}

/* Under the write lock, since another process may be migrating too. */
static bool migrate(struct db *db, struct strs migrations, struct err *err)
{
	OWNED(mem) char *commit = xformat("PRAGMA user_version = %zu; COMMIT", migrations.n);
	size_t version = 0;

	if (!execute(db, "BEGIN IMMEDIATE", err) || !read_version(db, &version, err))
		return false;
	for (; version < migrations.n; version++)
		if (!execute(db, migrations.at[version], err))
			return false;
	return execute(db, commit, err);
}

static bool prepare_store(struct db *db, const char *path, struct strs migrations, struct err *err)
{
	size_t version = 0;

	sqlite3_busy_timeout(db->sqlite, BUSY_MS);
	if (!read_version(db, &version, err))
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

struct db *db_open(const char *path, struct strs migrations, struct err *err)
{
	struct db *db = xalloc(sizeof(*db));

	if (sqlite3_open(path, &db->sqlite) != SQLITE_OK)
		err_set(err, ERR_FAILED, "cannot open %s: %s", path, sqlite3_errmsg(db->sqlite));
	else if (prepare_store(db, path, migrations, err))
		return db;
	db_close(db);
	return NULL;
}

void db_close(struct db *db)
{
	if (!db)
		return;
	for (size_t i = 0; i < db->count; i++)
		sqlite3_finalize(db->prepared[i].statement);
	sqlite3_close(db->sqlite);
	free(db->prepared);
	free(db);
}

/* NULL if the store is too damaged to prepare it, which db_row and db_run then report. */
static sqlite3_stmt *statement_for(struct db *db, const char *sql)
{
	sqlite3_stmt *statement;

	for (size_t i = 0; i < db->count; i++)
		if (db->prepared[i].sql == sql)
			return db->prepared[i].statement;
	if (sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK)
		return NULL;
	db->prepared = xgrow(db->prepared, db->count + 1, sizeof(*db->prepared));
	db->prepared[db->count++] = (struct prepared){sql, statement};
	return statement;
}

sqlite3_stmt *db_query(struct db *db, const char *sql, const char *types, ...)
{
	sqlite3_stmt *query = statement_for(db, sql);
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
	if (query && sqlite3_step(query) == SQLITE_ROW)
		return true;
	sqlite3_reset(query);
	return false;
}

bool db_run(sqlite3_stmt *query, struct err *err)
{
	int status;

	if (!query)
		return err_set(err, ERR_FAILED, "a store is damaged; `waldo doctor` says which");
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
