#include "hands/store/inbox.h"

#include "common/text.h"
#include "hands/core/watch.h"

#define TEXT_MAX_BYTES (2 * KIB)
#define PAGE_MAX_BYTES MIB
#define SEEN_KEPT_MS (30LL * 24 * 60 * 60 * 1000)

static const char *start_of(const char *text, struct arena *arena)
{
	return text ? arena_copy(arena, text, text_cut(bytes_of(text), TEXT_MAX_BYTES)) : NULL;
}

bool inbox_add(struct hands *hands, struct inbox_entry entry, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf body = {0};
	struct db *db = store_db(hands, err);

	watch_tell(hands);
	entry.text = start_of(entry.text, &arena);
	entry.ended.answer = start_of(entry.ended.answer, &arena);
	entry.ended.reason = start_of(entry.ended.reason, &arena);
	entry.ended.cause = start_of(entry.ended.cause, &arena);
	message_pack(MSG_OF(inbox_entry, &entry), &body);
	return db && db_run(db_query(db, "INSERT OR IGNORE INTO inbox VALUES (NULL, ?, 0, ?, ?, ?)", "itib",
	                             clock_unix_ms(), entry.session, entry.ended.turn, buf_bytes(&body)),
	                    err);
}

bool inbox_add_turn(struct hands *hands, const struct session_record *record, const struct turn_ended *ended,
                    struct err *err)
{
	const struct session_info *info = &record->info;

	return inbox_add(hands,
	                 (struct inbox_entry){.session = info->id,
	                                      .schedule = info->schedule,
	                                      .workspace = record->name,
	                                      .remote = info->remote,
	                                      .title = info->title,
	                                      .ended = *ended},
	                 err);
}

void inbox_pass_session(struct hands *hands, const char *session)
{
	if (hands->store)
		db_run(db_query(hands->store, "UPDATE inbox SET seen = 1 WHERE session = ? AND NOT seen", "t", session),
		       IGNORED);
}

static size_t add_row(sqlite3_stmt *row, struct arena *arena, struct inbox_entry_list *entries)
{
	struct inbox_entry entry;

	if (!MSG_UNPACK(db_bytes(row, 3), inbox_entry, &entry, arena, IGNORED))
		return 0;
	entry.id = sqlite3_column_int64(row, 0);
	entry.time = sqlite3_column_int64(row, 1);
	entry.seen = sqlite3_column_int(row, 2);
	entry.latest = sqlite3_column_int(row, 4);
	*LIST_PUSH(arena, *entries) = entry;
	return db_bytes(row, 3).n;
}

bool on_inbox(struct peer *peer, struct call *call, struct inbox *request, struct err *err)
{
	struct db *db = store_db(peer->hands, err);
	struct inbox_listing listing = {0};
	size_t bytes = 0;

	if (!db)
		return false;

	sqlite3_stmt *row =
	        db_query(db,
	                 "SELECT id, time, seen, body, turn = (SELECT turns FROM sessions WHERE sessions.id = session)"
	                 " FROM inbox WHERE id > ? AND (? OR NOT seen) ORDER BY id",
	                 "ii", request->after, (int64_t)request->all);

	while (bytes < PAGE_MAX_BYTES && db_row(row))
		bytes += add_row(row, &call->arena, &listing.entries);
	query_release(&row);
	if (bytes >= PAGE_MAX_BYTES)
		listing.more = listing.entries.at[listing.entries.n - 1].id;
	else if (!db_read_whole(db, err))
		return false;
	FOR_EACH (entry, listing.entries)
		if (entry->session)
			entry->workspace = store_workspace(peer->hands, entry->workspace);
	return call_answer(call, MSG_OF(inbox_listing, &listing));
}

bool on_inbox_seen(struct peer *peer, struct call *call, struct inbox_seen *request, struct err *err)
{
	struct db *db = store_db(peer->hands, err);

	watch_tell(peer->hands);
	return db &&
	       db_run(db_query(db, "DELETE FROM inbox WHERE seen AND time < ?", "i", clock_unix_ms() - SEEN_KEPT_MS),
	              err) &&
	       db_run(db_query(db, "UPDATE inbox SET seen = 1 WHERE id <= ? AND NOT seen", "i", request->id), err) &&
	       call_answer(call, MSG(ok));
}
