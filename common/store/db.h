/* SQLite as waldo's stores use it: WAL, versioned by migrations, with statements prepared once. */
#pragma once

#include <sqlite3.h>

#include "common/err.h"

struct db;

/* migrations.at[i] is the SQL that takes the format from version i to i + 1.
 * A store from a later release is refused and left as it is. A damaged one is set aside, with a notice in its folder,
 * and an empty one takes its place. ERR_LIMIT on a full disk. */
struct db *db_open(const char *path, struct strs migrations, struct err *err);

/* Damage that shows later leaves the notice at once. The owner then closes the store, which sets it aside, and opens it
 * again. db_check reads all of it to that end. */
bool db_is_damaged(struct db *db);
void db_check(struct db *db);
void db_close(struct db *db);

/* For writes that can wait: ERR_LIMIT if the disk is so full that they would take what a command needs. */
bool db_has_room(struct db *db, struct err *err);

/* Binds one argument for each letter of `types`: t a string or NULL, i an int64_t, b a struct
 * bytes. `sql` must be a literal, since its address names the prepared statement. The arguments
 * are borrowed until the statement is reset. */
sqlite3_stmt *db_query(struct db *db, const char *sql, const char *types, ...);

/* Steps to the next row. At the end, or on failure, resets the statement and returns false. */
bool db_row(sqlite3_stmt *query);

/* After db_row: whether that was the end. */
bool db_read_whole(struct db *db, struct err *err);

/* Runs a statement to its end. It survives the process's death; db_sync makes it survive a power cut. */
bool db_run(sqlite3_stmt *query, struct err *err);
bool db_sync(struct db *db, struct err *err);

/* Borrowed until the next db_row. */
const char *db_text(sqlite3_stmt *query, int column);
struct bytes db_bytes(sqlite3_stmt *query, int column);

/* For OWNED(query), which lets a function return before the last row. */
void query_release(sqlite3_stmt **query);
