/* waldo audit, and waldo audit verify. Both read the files themselves, and so trust no service. */

#include "client/audit.h"
#include "cli/core/command.h"
#include "cli/records/describe.h"
#include "cli/terminal/print.h"

#define FLUSH_BYTES (64 * KIB)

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
		print_json(json_incref(record));
	} else {
		describe_record(&printer->out, record);
	}
	if (printer->out.n >= FLUSH_BYTES || printer->terminal) {
		print_bytes(OS_STDOUT, buf_bytes(&printer->out));
		buf_truncate(&printer->out, 0);
	}
}

int cmd_audit(struct cli *cli)
{
	const char *session = cli_value(cli, "session");
	struct printer printer = {cli_has(cli, "json"), handle_is_terminal(os_stdio(OS_STDOUT))};
	int64_t limit = AUDIT_USUAL_LIMIT;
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

int cmd_audit_verify(struct cli *cli)
{
	OWNED(buf) struct buf words = {0};
	struct audit_verdict verdict = audit_judge(&cli->paths);

	if (cli_has(cli, "json")) {
		print_json(audit_verdict_json(&verdict));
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
