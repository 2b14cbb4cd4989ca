/* The verifier. Every record's hash is checked, but only the last signature of each batch, which
 * vouches for the chain before it. When that one is bad, the batch is searched for the first. */
#include <inttypes.h>

#include "common/os/file.h"
#include "common/os/lines.h"
#include "common/store/ledger.h"

#define BATCH 1024

struct verifier {
	const struct ledger *ledger;
	struct ledger_summary *summary;
	struct mark written, reached;
	bool anchored; /* false until there is a hash to follow */

	const char *file;
	int64_t line;
	struct entry batch[BATCH];
	size_t pending; /* the lines before `line` whose signatures are yet to be checked */
};

static PRINTF(4, 5) bool wrong_at(const struct verifier *verifier, int64_t line, struct err *err, const char *fmt, ...)
{
	OWNED(buf) struct buf what = {0};

	BUF_ADD_FORMATTED(&what, fmt);
	return err_set(err, ERR_CONFLICT, "%s, line %" PRId64 ": %s", verifier->file, line, what.at);
}

static bool check_signatures(struct verifier *verifier, struct err *err)
{
	size_t count = verifier->pending, bad = 0;

	verifier->pending = 0;
	if (!count || entry_is_signed(verifier->ledger, &verifier->batch[count - 1]))
		return true;
	while (entry_is_signed(verifier->ledger, &verifier->batch[bad]))
		bad++;
	return wrong_at(verifier, verifier->line - (int64_t)(count - bad), err, "record %" PRId64 " was changed",
	                verifier->batch[bad].seq);
}

/* Always false. `entry` is NULL for a line that is no record. */
static bool explain(struct verifier *verifier, const struct entry *entry, struct err *err)
{
	int64_t line = verifier->line, due = verifier->reached.seq + 1;

	if (!check_signatures(verifier, err))
		return false;
	if (!entry)
		return wrong_at(verifier, line, err, "record %" PRId64 " is due, and this is not a record", due);
	if (!entry_is_signed(verifier->ledger, entry))
		return wrong_at(verifier, line, err, "record %" PRId64 " was changed", due);
	if (entry->seq > due)
		return wrong_at(verifier, line, err,
		                "record %" PRId64 " was removed or moved; the next here is %" PRId64, due, entry->seq);
	if (entry->seq < due)
		return wrong_at(verifier, line, err, "record %" PRId64 " is out of order; %" PRId64 " is due",
		                entry->seq, due);
	if (entry->is_alarm)
		return wrong_at(verifier, line, err,
		                "waldo found audit.head missing or forged, so records before %" PRId64
		                " may have been cut",
		                due);
	return wrong_at(verifier, line, err, "record %" PRId64 " is from another copy of the log", due);
}

static bool check_line(struct verifier *verifier, struct bytes line, struct err *err)
{
	struct entry entry;

	if (!entry_parse(line, &entry))
		return explain(verifier, NULL, err);
	if (!verifier->anchored)
		memcpy(verifier->reached.hash, entry.prev, sizeof(entry.prev));
	verifier->anchored = true;
	if (!entry_follows(&entry, &verifier->reached) || entry.is_alarm ||
	    (entry.seq == verifier->written.seq && memcmp(entry.hash, verifier->written.hash, sizeof(entry.hash)) != 0))
		return explain(verifier, &entry, err);
	mark_advance(&verifier->reached, &entry, line.n);
	verifier->summary->recoveries += entry.is_recovery;
	verifier->batch[verifier->pending++] = entry;
	verifier->line++;
	return verifier->pending < BATCH || check_signatures(verifier, err);
}

static bool check_file(struct verifier *verifier, const char *path, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(lines) struct lines lines = {.max = LEDGER_MAX_LINE};
	bool current = str_eq(path, verifier->ledger->log);
	enum file_kind kind = file_info(path).kind;

	verifier->file = path;
	verifier->line = 1;
	if (kind != FILE_REGULAR)
		return kind == FILE_MISSING || err_set(err, ERR_CONFLICT, "%s is not a regular file", path);
	if (!file_open(path, FILE_READ, &file, err))
		return false;
	lines.file = file;
	for (struct bytes line; lines_next(&lines, &line, err);) {
		if (current && lines.ended && !line_is_whole(line))
			verifier->summary->torn_bytes = (int64_t)line.n;
		else if (!check_line(verifier, line, err))
			return false;
	}
	return !lines.failed && check_signatures(verifier, err);
}

static bool check_tail(struct verifier *verifier, struct err *err)
{
	int64_t last = verifier->reached.seq;
	struct mark synced;

	verifier->summary->last = last;
	if (last >= verifier->written.seq)
		return true;
	if (mark_predates_boot(&verifier->written) && mark_read(verifier->ledger, MARK_SYNCED, &synced) &&
	    last >= synced.seq) {
		verifier->summary->lost_records = verifier->written.seq - last;
		return true;
	}
	return wrong_at(verifier, verifier->line, err,
	                "the tail was cut: the log ends at record %" PRId64 " of %" PRId64, last,
	                verifier->written.seq);
}

static bool check_all(const struct ledger *ledger, const struct mark *written, bool recent,
                      struct ledger_summary *summary, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(mem) struct verifier *verifier = xalloc(sizeof(*verifier));
	struct strs archives = ledger_archives(ledger, &arena);

	*summary = (struct ledger_summary){.first = recent ? written->first : written->oldest};
	verifier->ledger = ledger;
	verifier->summary = summary;
	verifier->written = *written;
	verifier->reached.seq = summary->first - 1;
	verifier->anchored = summary->first == 1;
	FOR_EACH (archive, archives)
		if (ledger_archive_first(*archive) >= summary->first && !check_file(verifier, *archive, err))
			return false;
	return check_file(verifier, ledger->log, err) && check_tail(verifier, err);
}

/* A rotation under way looks like a removal, so a failure counts only if the files stood still. */
bool ledger_verify(const struct ledger *ledger, bool recent, struct ledger_summary *summary, struct err *err)
{
	OWNED(arena) struct arena arena = {0};

	for (struct mark before, after;;) {
		size_t archives = ledger_archives(ledger, &arena).n;

		if (!mark_read(ledger, MARK_WRITTEN, &before))
			return err_set(err, ERR_CONFLICT, "%s is missing or forged, so the tail may have been cut",
			               ledger->head);
		if (check_all(ledger, &before, recent, summary, err))
			return true;
		if (!mark_read(ledger, MARK_WRITTEN, &after) ||
		    (after.first == before.first && ledger_archives(ledger, &arena).n == archives))
			return false;
	}
}
