#include "client/audit.h"

#include "common/os/file.h"
#include "common/os/lines.h"
#include "common/text.h"

struct listing {
	struct bytes wanted; /* what a record must hold */
	audit_line_fn *visit;
	void *arg;
	int64_t matched, skipped; /* those up to `skipped` are only counted */
};

static bool list_file(struct listing *listing, const char *path, struct err *err)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	OWNED(lines) struct lines lines = {.max = LEDGER_MAX_LINE};

	if (!file_open(path, FILE_READ, &file, err))
		return err->code == ERR_NOT_FOUND;
	lines.file = file;
	for (struct bytes line; lines_next(&lines, &line, err);)
		if (line_is_whole(line) && text_find(line, listing->wanted) && ++listing->matched > listing->skipped)
			listing->visit(listing->arg, line);
	return !lines.failed;
}

/* Counts back through the files until they hold enough, then visits from there. */
static bool list_last(struct listing *listing, struct strs files, int64_t limit, struct err *err)
{
	size_t first = limit ? files.n : 0;

	listing->skipped = INT64_MAX;
	while (first && listing->matched < limit)
		if (!list_file(listing, files.at[--first], err))
			return false;
	listing->skipped = listing->matched - limit;
	for (listing->matched = 0; first < files.n; first++)
		if (!list_file(listing, files.at[first], err))
			return false;
	return true;
}

bool audit_last(const struct paths *paths, const char *session, int64_t limit, audit_line_fn *visit, void *arg,
                struct err *err)
{
	OWNED(ledger) struct ledger ledger = {0};
	OWNED(arena) struct arena arena = {0};
	struct listing listing = {bytes_of(session ? arena_format(&arena, "\"session\":\"%s", session) : ""), visit,
	                          arg};

	ledger_locate(&ledger, paths);

	struct strs files = ledger_archives(&ledger, &arena);

	strs_add(&arena, &files, ledger.log);
	return list_last(&listing, files, limit, err);
}

struct audit_verdict audit_judge(const struct paths *paths)
{
	OWNED(ledger) struct ledger ledger = {0};
	struct audit_verdict verdict = {.summary.first = 1};

	ledger_locate(&ledger, paths);

	bool exists = ledger_exists(&ledger), keyed = exists && ledger_load_key(&ledger, &verdict.problem);

	verdict.intact = !exists || (keyed && ledger_verify(&ledger, false, &verdict.summary, &verdict.problem));
	if (keyed)
		sodium_bin2hex(verdict.public_key, sizeof(verdict.public_key), ledger.public_key,
		               sizeof(ledger.public_key));
	return verdict;
}

json_t *audit_verdict_json(const struct audit_verdict *verdict)
{
	const struct ledger_summary *summary = &verdict->summary;

	if (!verdict->intact)
		return json_pack("{sbso}", "ok", false, "problem", json_of_text(verdict->problem.text));
	return json_pack("{sbsIsIsIsIsIss}", "ok", true, "first", (json_int_t)summary->first, "last",
	                 (json_int_t)summary->last, "recoveries", (json_int_t)summary->recoveries, "torn_bytes",
	                 (json_int_t)summary->torn_bytes, "lost_records", (json_int_t)summary->lost_records,
	                 "public_key", verdict->public_key);
}
