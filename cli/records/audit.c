/* waldo audit, and waldo audit verify. Both read the files themselves, and so trust no service. */

#include "cli/records/audit.h"

#include "cli/command.h"
#include "cli/print.h"
#include "cli/records/describe.h"
#include "common/os/file.h"
#include "common/os/lines.h"
#include "common/text.h"

#define USUAL_LIMIT 50
#define FLUSH_BYTES (64 * KIB)

struct listing {
	struct bytes wanted; /* what a record must hold */
	audit_line_fn *visit;
	void *arg;
	int64_t matched, skipped; /* those up to `skipped` are only counted */
};

struct printer {
	bool json, terminal, shown;
	struct buf out;
};

static void show(void *arg, struct bytes line)
{
	struct printer *printer = arg;
	struct err malformed;
	OWNED(json) json_t *record = printer->json && !printer->terminal ? NULL : json_parse(line, &malformed);

	printer->shown = true;
	if (printer->json && !printer->terminal) {
		buf_add(&printer->out, line.at, line.n);
	} else if (!json_is_object(record)) {
		buf_puts(&printer->out, "(a line that is not a record; see `waldo audit verify`)\n");
	} else if (printer->json) {
		print_json(record);
	} else {
		describe_record(&printer->out, record);
	}
	if (printer->out.n >= FLUSH_BYTES || printer->terminal) {
		print_bytes(OS_STDOUT, buf_bytes(&printer->out));
		buf_truncate(&printer->out, 0);
	}
}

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

/* Counts back through the files until they hold enough, then prints from there. */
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

int cmd_audit(struct cli *cli)
{
	const char *session = cli_value(cli, "session");
	struct printer printer = {cli_has(cli, "json"), handle_is_terminal(os_stdio(OS_STDOUT))};
	int64_t limit = USUAL_LIMIT;
	struct err err;

	if (!cli_number(cli, "limit", INT32_MAX, &limit, &err))
		return cli_misuse(cli, "%s", err.text);

	bool listed = audit_last(&cli->paths, session, limit, show, &printer, &err);

	print_bytes(OS_STDOUT, buf_bytes(&printer.out));
	buf_release(&printer.out);
	if (listed && !printer.shown && !printer.json)
		complain("the audit log has no records %s", session ? "of that session" : "yet");
	return listed ? EXIT_DONE : cli_fail(&err);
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

int cmd_audit_verify(struct cli *cli)
{
	OWNED(buf) struct buf words = {0};
	struct audit_verdict verdict = audit_judge(&cli->paths);

	if (cli_has(cli, "json")) {
		OWNED(json) json_t *json = audit_verdict_json(&verdict);

		print_json(json);
		return verdict.intact ? EXIT_DONE : EXIT_FAILED;
	}
	if (!verdict.intact) {
		err_context(&verdict.problem, "the audit log is not intact");
		return cli_fail(&verdict.problem);
	}
	describe_summary(&words, &verdict.summary);
	print(OS_STDOUT, "%s\n", words.at);
	if (*verdict.public_key)
		print(OS_STDOUT, "public key %s\n", verdict.public_key);
	return EXIT_DONE;
}
