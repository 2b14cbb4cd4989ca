/* The routes for the audit log. Reading it takes as long as it is, so that is done on a thread. */
#include "cli/records/audit.h"

#include "web/routes.h"

#define USUAL_RECORDS 50
#define MAX_READERS 4

struct reading {
	struct exchange *exchange;
	bool failed;
	struct err err;
};

static void on_read(void *arg)
{
	const struct reading *reading = arg;
	struct exchange *exchange = reading->exchange;

	exchange->server->reading--;
	if (reading->failed)
		reply_failure(exchange, &reading->err);
	else
		reply_json(exchange, STATUS_OK, exchange->result);
}

static void offload(struct exchange *exchange, loop_fn *work)
{
	struct reading *reading = arena_alloc(&exchange->arena, sizeof(*reading));
	struct server *server = exchange->server;

	if (server->reading == MAX_READERS) {
		reply_failure(exchange, &(struct err){ERR_LIMIT, "the audit log has too many readers; try again"});
		return;
	}
	server->reading++;
	reading->exchange = exchange;
	loop_offload(server->loop, work, on_read, reading);
}

/* A line that is no record is left to verification. */
static void take_record(void *arg, struct bytes line)
{
	struct exchange *exchange = arg;
	struct err malformed;
	OWNED(json) json_t *record = json_parse(line, &malformed);

	if (json_is_object(record))
		exchange_collect(exchange, json_object_get(exchange->result, "records"), json_incref(record));
}

static void read_records(void *arg)
{
	struct reading *reading = arg;
	struct exchange *exchange = reading->exchange;
	int64_t limit = number_at(exchange->values, "limit");

	exchange->result = xchecked(json_pack("{s[]sb}", "records", "cut", false));
	reading->failed = !audit_last(exchange->server->paths, json_text_at(exchange->values, "session"),
	                              limit ? limit : USUAL_RECORDS, take_record, exchange, &reading->err);
}

void get_audit(struct exchange *exchange)
{
	offload(exchange, read_records);
}

static void verify(void *arg)
{
	struct exchange *exchange = ((struct reading *)arg)->exchange;
	struct audit_verdict verdict = audit_judge(exchange->server->paths);

	exchange->result = audit_verdict_json(&verdict);
}

void get_audit_verdict(struct exchange *exchange)
{
	offload(exchange, verify);
}
