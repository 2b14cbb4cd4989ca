#include "hands/audit/resume.h"

#include "common/os/file.h"
#include "common/os/lines.h"

/* What follows the records that continue a mark. */
enum rest { REST_NONE, REST_TORN, REST_FOREIGN };

static bool follow(const struct ledger *ledger, struct mark *mark, enum rest *rest, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(lines) struct lines lines = {.max = LEDGER_MAX_LINE};
	int64_t size = file_info(ledger->log).size;
	struct entry entry;

	*rest = size < mark->size ? REST_FOREIGN : REST_NONE;
	if (size <= mark->size)
		return true;
	if (!file_open(ledger->log, FILE_READ, &file, err) || !file_seek(file, mark->size, err))
		return false;
	lines.file = file;
	for (struct bytes line; *rest == REST_NONE && lines_next(&lines, &line, err);) {
		if (entry_parse(line, &entry) && entry_follows(&entry, mark) && entry_is_signed(ledger, &entry))
			mark_advance(mark, &entry, line.n);
		else
			*rest = !line_is_whole(line) && mark->size + (int64_t)line.n == size ? REST_TORN : REST_FOREIGN;
	}
	return !lines.failed;
}

/* Moves the mark to the last record in a file. */
static void skim(const char *path, struct mark *mark)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(lines) struct lines lines = {.max = LEDGER_MAX_LINE};
	struct entry entry;

	mark->size = 0;
	if (!file_open(path, FILE_READ, &file, IGNORED))
		return;
	lines.file = file;
	for (struct bytes line; lines_next(&lines, &line, IGNORED);)
		if (entry_parse(line, &entry))
			mark_advance(mark, &entry, line.n);
}

static struct mark rebuild_mark(const struct ledger *ledger)
{
	OWNED(arena) struct arena arena = {0};
	struct strs archives = ledger_archives(ledger, &arena);
	struct mark mark = {.oldest = archives.n ? ledger_archive_first(archives.at[0]) : 1};

	if (archives.n)
		skim(archives.at[archives.n - 1], &mark);
	mark.first = mark.seq + 1;
	skim(ledger->log, &mark);
	return mark;
}

/* A crash may have come between a rotation and its mark. */
static void note_rotation(const struct ledger *ledger, struct mark *mark)
{
	OWNED(mem) char *archive = ledger_archive(ledger, mark->first);

	if (file_info(archive).kind != FILE_MISSING) {
		mark->first = mark->seq + 1;
		mark->size = 0;
	}
}

/* After a power cut the mark may be ahead of the log, but the synced mark never is. */
static bool resume_from_synced(const struct ledger *ledger, struct resumption *found)
{
	struct mark synced;
	enum rest rest;
	struct err err;

	if (!mark_predates_boot(&found->mark) || !mark_read(ledger, MARK_SYNCED, &synced) ||
	    synced.first != found->mark.first || !follow(ledger, &synced, &rest, &err) || rest == REST_FOREIGN ||
	    synced.seq >= found->mark.seq)
		return false;
	found->lost_records = found->mark.seq - synced.seq;
	found->mark = synced;
	return true;
}

static bool ends_in_open_line(const char *path, int64_t size)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	struct err err;
	char last;

	return size && file_open(path, FILE_READ, &file, &err) && file_seek(file, size - 1, &err) &&
	       handle_read(file, &last, 1, &err) == 1 && last != '\n';
}

bool resume_find(const struct ledger *ledger, const struct mark *written, struct resumption *found, struct err *err)
{
	struct file_info log = file_info(ledger->log);
	enum rest rest = REST_NONE;

	if (log.kind != FILE_REGULAR && log.kind != FILE_MISSING)
		return err_set(err, ERR_INVALID, "%s is not a regular file", ledger->log);
	*found = (struct resumption){.mark = written ? *written : rebuild_mark(ledger), .head_lost = !written};
	note_rotation(ledger, &found->mark);
	if (!(written && resume_from_synced(ledger, found)) && !follow(ledger, &found->mark, &rest, err))
		return false;
	if (rest == REST_FOREIGN) {
		found->mark.size = log.size;
		found->line_open = ends_in_open_line(ledger->log, log.size);
	}
	found->torn_bytes = log.size - found->mark.size;
	return true;
}
