/* Whether the model answers: a turn of kind `check`, given only the time that doctor has left. */
#include "cli/records/checks.h"

#define LEAST_WAIT_MS 500

struct trial {
	struct exam *exam;
	struct checked checked; /* as it stands if the turn ends well */
	bool over;
};

static void on_event(void *arg, const struct client_event *event)
{
	const struct turn_started *started = event->turn_started;
	struct trial *trial = arg;

	if (started)
		trial->checked = exam_found(trial->exam, HEALTH_OK, "%s answers%s%s", started->provider ?: "the model",
		                            str_empty(started->model) ? "" : " for ", started->model ?: "");
	if (event->turn_ended && event->turn_ended->ending != ENDING_DONE)
		trial->checked =
		        exam_found(trial->exam, HEALTH_WARNING, "%s", event->turn_ended->reason ?: "it failed");
	trial->over |= event->turn_ended != NULL;
}

static void on_failure(void *arg, const struct err *why)
{
	struct trial *trial = arg;

	if (!trial->over)
		trial->checked =
		        exam_found(trial->exam, HEALTH_WARNING, "%s",
		                   !why || why->code == ERR_TIMEOUT ? "it did not answer in time; it may only be slow"
		                                                    : why->text);
	trial->over = true;
}

struct checked check_model(struct exam *exam, UNUSED const struct check *check)
{
	struct client *client = &exam->cli->client;
	int64_t left = exam->deadline_ms - clock_ms();
	struct trial trial = {exam, {HEALTH_OK, "the model answers"}};
	struct following following = {on_event, &trial, on_failure,
	                              .deadline_ms = left > LEAST_WAIT_MS ? left : LEAST_WAIT_MS};
	struct err err;

	follow_session(&following, client->conn, (struct subscribe){exam->session.id, exam->session.last_seq}, false);
	if (!cli_tell(exam->cli, MSG(turn, exam->session.id, TURN_CHECK), &err))
		on_failure(&trial, &err);
	while (!trial.over)
		loop_once(client->loop);
	follow_stop(&following);
	return trial.checked;
}
