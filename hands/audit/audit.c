/* The writer. It opens the log anew for each record: that costs microseconds, and a file that was
 * removed, replaced or locked is noticed rather than written to unseen. */
#include "hands/audit/audit.h"

#include <inttypes.h>

#include "common/json.h"
#include "common/os/file.h"
#include "hands/audit/reserve.h"
#include "hands/audit/resume.h"

#define REFILL_EVERY 32          /* records, while the reserve is short */
#define WORKING_ROOM (128 * KIB) /* for the folders of a session and a new journal, and a step of it */
#define TYPE_PREFIX "audit_"

struct audit {
	struct ledger ledger; /* never changes, which is why audit_sync may use it on any thread */
	const char *reserve;
	int64_t file_size, files_kept;
	struct mark mark;
	int64_t reserved;
};

/* Writes at `offset`, the end of the log. On failure the file ends there again. */
static bool put(const struct ledger *ledger, int64_t offset, struct bytes bytes, struct err *err)
{
	OWNED(handle) os_handle log = NO_HANDLE;

	if (!file_open(ledger->log, FILE_UPDATE, &log, err))
		return false;
	if (file_seek(log, offset, err) && handle_write(log, bytes, err))
		return true;
	file_truncate(log, offset, IGNORED);
	return err_context(err, "%s", ledger->log);
}

static bool cut(const struct ledger *ledger, int64_t size, struct err *err)
{
	OWNED(handle) os_handle log = NO_HANDLE;

	return file_open(ledger->log, FILE_UPDATE, &log, err) && file_truncate(log, size, err);
}

static bool spend_reserve(struct audit *audit, const char *type, const struct err *err)
{
	int64_t kept = str_eq(type, "result") ? 0 : RESERVE_FLOOR;
	int64_t left = err->code == ERR_LIMIT ? reserve_spend(audit->reserve, kept) : -1;

	if (left >= 0)
		audit->reserved = left;
	return left >= 0;
}

static bool append(struct audit *audit, const char *type, const json_t *fields, struct err *err)
{
	OWNED(buf) struct buf json = {0}, line = {0};
	struct mark next = audit->mark;

	json_append(&json, fields);
	next.boot = mark_boot_now();
	entry_seal(&audit->ledger, &next, type, buf_bytes(&json), &line);
	while (!put(&audit->ledger, audit->mark.size, buf_bytes(&line), err))
		if ((int64_t)line.n > RESERVE_HEADROOM || !spend_reserve(audit, type, err))
			return false;
	while (!mark_write(&audit->ledger, MARK_WRITTEN, &next, err)) {
		if (!spend_reserve(audit, type, err)) {
			cut(&audit->ledger, audit->mark.size, IGNORED);
			return false;
		}
	}
	audit->mark = next;
	return true;
}

static PRINTF(4, 5) bool remark(struct audit *audit, const char *type, struct err *err, const char *fmt, ...)
{
	OWNED(buf) struct buf detail = {0};

	BUF_ADD_FORMATTED(&detail, fmt);

	OWNED(json) json_t *fields = xchecked(json_pack("{ss}", "detail", detail.at));

	return append(audit, type, fields, err);
}

static bool resume(struct audit *audit, const struct mark *written, struct err *err)
{
	const struct ledger *ledger = &audit->ledger;
	struct resumption found;

	if (!resume_find(ledger, written, &found, err) || (found.torn_bytes && !cut(ledger, found.mark.size, err)) ||
	    (found.line_open && !put(ledger, found.mark.size++, bytes_of("\n"), err)))
		return false;
	audit->mark = found.mark;
	if (found.head_lost)
		return remark(audit, LEDGER_ALARM, err,
		              "audit.head was missing or forged, so the tail may have been cut");
	if (found.lost_records)
		return remark(audit, LEDGER_RECOVERY, err,
		              "%" PRId64 " records were not yet on disk when the machine stopped", found.lost_records);
	return !found.torn_bytes ||
	       remark(audit, LEDGER_RECOVERY, err, "dropped a torn line of %" PRId64 " bytes", found.torn_bytes);
}

static bool sync_path(const char *path, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;

	return file_open(path, FILE_UPDATE, &file, err) && file_sync(file, err);
}

static bool settle(const struct ledger *ledger, const struct mark *mark, struct err *err)
{
	return sync_path(ledger->log, err) && mark_write(ledger, MARK_WRITTEN, mark, err) &&
	       mark_write(ledger, MARK_SYNCED, mark, err) && sync_path(ledger->head, err);
}

/* The mark moves before the files go, so that a crash never looks like a removal. */
static bool rotate(struct audit *audit, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(mem) char *archive = ledger_archive(&audit->ledger, audit->mark.first);

	if (!settle(&audit->ledger, &audit->mark, err) || !file_rename(audit->ledger.log, archive, err))
		return false;

	struct strs archives = ledger_archives(&audit->ledger, &arena);
	size_t kept = (size_t)audit->files_kept, retired = kept && archives.n > kept ? archives.n - kept : 0;

	audit->mark.first = audit->mark.seq + 1;
	audit->mark.size = 0;
	if (retired)
		audit->mark.oldest = ledger_archive_first(archives.at[retired]);
	if (!settle(&audit->ledger, &audit->mark, err))
		return false;
	for (size_t i = 0; i < retired; i++)
		if (!file_remove(archives.at[i], err))
			return false;
	return true;
}

static bool start(struct audit *audit, struct err *err)
{
	struct ledger *ledger = &audit->ledger;
	struct mark written;

	if (!ledger_exists(ledger)) {
		if (!ledger_create(ledger, err))
			return false;
	} else if (!ledger_load_key(ledger, err)) {
		return err_set(err, err->code, "%s; restore it, or move the audit* files out of %s to begin a new log",
		               err->text, ledger->folder);
	}
	audit->reserved = reserve_fill(audit->reserve, true);
	return resume(audit, mark_read(ledger, MARK_WRITTEN, &written) ? &written : NULL, err);
}

static void discard(struct audit *audit)
{
	ledger_release(&audit->ledger);
	free(audit);
}

struct audit *audit_open(const struct paths *paths, const struct settings *settings, struct err *err)
{
	struct audit *audit = xalloc(sizeof(*audit));

	ledger_locate(&audit->ledger, paths);
	audit->reserve = arena_format(&audit->ledger.arena, "%s/audit.reserve", paths->state);
	audit->file_size = settings->audit_file_size;
	audit->files_kept = settings->audit_files_kept;
	if (start(audit, err))
		return audit;
	err_context(err, "the audit log cannot be opened");
	discard(audit);
	return NULL;
}

void audit_close(struct audit *audit)
{
	if (!audit)
		return;
	audit_sync(audit);
	discard(audit);
}

static bool make_ready(struct audit *audit, struct err *err)
{
	struct file_info log = file_info(audit->ledger.log);

	if ((log.kind != FILE_REGULAR || log.size != audit->mark.size) && !resume(audit, &audit->mark, err))
		return false;
	if (audit->file_size && audit->mark.size >= audit->file_size && audit->mark.seq >= audit->mark.first)
		rotate(audit, IGNORED);
	if (audit->reserved < RESERVE_BYTES && audit->mark.seq % REFILL_EVERY == 0)
		audit->reserved = reserve_fill(audit->reserve, false);
	return true;
}

/* A result cannot be refused, so it is the request that must find room for both. */
static bool has_room_for_result(struct audit *audit, struct err *err)
{
	if (audit->reserved < RESERVE_FLOOR)
		audit->reserved = reserve_fill(audit->reserve, false);
	return audit->reserved >= RESERVE_FLOOR ||
	       err_set(err, ERR_LIMIT, "the disk that holds %s is full; free some space", audit->ledger.folder);
}

bool audit_write(struct audit *audit, struct message record, struct err *err)
{
	OWNED(json) json_t *fields = message_to_json(record);
	const char *type = record.type + (str_starts(record.type, TYPE_PREFIX) ? strlen(TYPE_PREFIX) : 0);

	return (make_ready(audit, err) && (!str_eq(type, "request") || has_room_for_result(audit, err)) &&
	        append(audit, type, fields, err)) ||
	       err_context(err, "the audit log cannot be written");
}

void audit_sync(struct audit *audit)
{
	struct mark written;
	struct err err;

	if (mark_read(&audit->ledger, MARK_WRITTEN, &written) && sync_path(audit->ledger.log, &err))
		mark_write(&audit->ledger, MARK_SYNCED, &written, &err);
}

void audit_make_room(struct audit *audit)
{
	for (int64_t left; folder_room(audit->ledger.folder) < WORKING_ROOM &&
	                   (left = reserve_spend(audit->reserve, RESERVE_LOG)) >= 0;)
		audit->reserved = left;
}
