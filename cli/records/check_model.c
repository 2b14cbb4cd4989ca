/* Whether the model answers: a turn of kind `check`, given only the time that doctor has left. */
#include "cli/records/checks.h"

#define LEAST_WAIT_MS 500

struct trial {
	struct arena *arena;
	struct turn_started started;
	struct turn_ended ended;
	const char *failure;
	bool over;
};

static void on_event(void *arg, struct frame *event)
{
	struct trial *trial = arg;
	struct err malformed;

	if (MSG_IS(event->message, turn_started))
		MSG_READ(event->message, turn_started, &trial->started, trial->arena, &malformed);
	if (MSG_IS(event->message, turn_ended)) {
		trial->over = true;
		if (!MSG_READ(event->message, turn_ended, &trial->ended, trial->arena, &malformed))
			trial->failure = arena_text(trial->arena, malformed.text);
	}
}

static void on_done(void *arg, UNUSED struct frame *response, const struct err *err)
{
	struct trial *trial = arg;

	if (!trial->over)
		trial->failure = !err || err->code == ERR_TIMEOUT ? "it did not answer in time; it may only be slow"
		                                                  : arena_text(trial->arena, err->text);
	trial->over = true;
}

struct checked check_model(struct exam *exam, UNUSED const struct check *check)
{
	struct conn *conn = exam->client.conn;
	struct trial trial = {&exam->cli->arena};
	int64_t left = exam->deadline_ms - clock_ms();
	int64_t events =
	        conn_request(conn, MSG(subscribe, exam->session.id, exam->session.last_seq),
	                     (struct expect){on_done, on_event, &trial, left > LEAST_WAIT_MS ? left : LEAST_WAIT_MS});
	struct err err;

	if (!conn_call(conn, MSG(turn, exam->session.id, TURN_CHECK), NULL, NULL, NULL, &err))
		on_done(&trial, NULL, &err);
	while (!trial.over)
		loop_once(exam->client.loop);
	conn_forget(conn, events);

	const char *failure = trial.failure ? trial.failure : trial.ended.reason ? trial.ended.reason : "it failed";
	const char *provider = trial.started.provider ? trial.started.provider : "the model";

	if (trial.failure || trial.ended.ending != ENDING_DONE)
		return (struct checked){HEALTH_WARNING, failure};
	return (struct checked){
	        HEALTH_OK, str_empty(trial.started.model)
	                           ? arena_format(trial.arena, "%s answers", provider)
	                           : arena_format(trial.arena, "%s answers for %s", provider, trial.started.model)};
}
