#include "hands/helpers/journal.h"

#include "common/json.h"
#include "common/os/log.h"
#include "common/os/writers.h"
#include "hands/store/places.h"
#include "hands/store/store.h"

struct relay {
	struct hands *hands;
	struct call *call; /* NULL if hands asks for itself */
	bool audited;
	struct helper worker;
	int64_t request;
};

static void on_event(void *arg, struct frame *event)
{
	OWNED(arena) struct arena arena = {0};
	struct relay *relay = arg;
	struct undone undone;
	struct err err;

	if (MSG_TAKE(event->message, undone, &undone, &arena) && undone.text &&
	    !store_add_note(relay->hands, undone.session, undone.text, &err))
		log_line("hands", "cannot tell a session of an undo: %s", err.text);
	if (relay->call && relay->call->conn) {
		call_emit(relay->call, event->message);
		conn_pause(relay->worker.conn, conn_congested(relay->call->conn));
	}
}

static void on_done(void *arg, struct frame *response, const struct err *failure)
{
	OWNED(mem) struct relay *relay = arg;
	struct err died = {ERR_FAILED, "waldo-journal ended early; run the command again to finish"};

	if (failure && failure->code == ERR_CLOSED)
		failure = &died;
	if (relay->audited) {
		OWNED(mem) char *action = xformat("%s_ended", relay->call->frame.message.type);

		hands_note(relay->hands, NULL, action, failure ? failure->text : "done", IGNORED);
	}
	if (relay->call && response)
		call_reply(relay->call, response->message);
	else if (relay->call)
		call_fail(relay->call, failure);
	helper_release(&relay->worker);
}

static void on_drained(void *arg)
{
	struct relay *relay = arg;

	conn_pause(relay->worker.conn, false);
}

static void on_cancel(void *arg)
{
	struct relay *relay = arg;

	conn_pause(relay->worker.conn, false);
	conn_cancel(relay->worker.conn, relay->request);
}

bool journal_start(struct hands *hands, struct helper *worker, const struct conn_ops *ops, void *arg, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct strs argv = STRS(paths_program(&hands->paths, "waldo-journal", &arena), hands->journals);
	struct settings settings;

	if (!settings_load(&settings, hands->paths.config, (struct strs){0}, (struct strs){0}, &arena, err) ||
	    !helper_start(worker, hands->sandbox, hands->loop, argv, ops, arg, err))
		return false;
	conn_notify(worker->conn, MSG(journal_limits, .max_bytes = settings.journal_size,
	                              .max_days = settings.journal_days, .home = hands->paths.home));
	places_send(hands, worker->conn);
	return true;
}

static void on_question(UNUSED void *arg, struct call *call)
{
	struct file_writer writer;

	if (CALL_READ(call, file_writer, &writer))
		call_reply(call, MSG(file_writer, writer.path,
		                     writer.path ? process_writing(writer.path, 0, &call->arena) : NULL));
}

static struct relay *start(struct hands *hands, struct message request, struct err *err)
{
	static const struct conn_ops ops = {.request = on_question};
	struct helper worker;

	if (!journal_start(hands, &worker, &ops, NULL, err))
		return NULL;

	struct relay *relay = xalloc(sizeof(*relay));

	*relay = (struct relay){hands, .worker = worker};
	relay->request = conn_request(relay->worker.conn, request, (struct expect){on_done, on_event, relay});
	return relay;
}

/* Each request names its folder as `history` does. A snapshot may begin that folder's journal. */
static void follow_folder(struct hands *hands, struct call *call)
{
	struct history request;

	if (!MSG_READ(call->frame.message, history, &request, &call->arena, IGNORED) ||
	    !path_is_absolute(request.folder))
		return;
	if (MSG_IS(call->frame.message, snapshot))
		places_claim(hands, request.folder);
	else
		places_follow(hands, request.all ? hands->paths.home : request.folder);
}

static bool relay_call(struct hands *hands, struct call *call, bool audited, struct err *err)
{
	follow_folder(hands, call);

	struct relay *relay = start(hands, call->frame.message, err);

	if (!relay)
		return false;
	relay->call = call;
	relay->audited = audited;
	call->on_cancel = on_cancel;
	call->on_drained = on_drained;
	call->arg = relay;
	return true;
}

bool journal_read(struct peer *peer, struct call *call, struct err *err)
{
	return relay_call(peer->hands, call, false, err);
}

bool journal_change(struct peer *peer, struct call *call, struct err *err)
{
	OWNED(json) json_t *request = message_to_json(call->frame.message);
	OWNED(buf) struct buf detail = {0};

	json_append(&detail, request);
	return hands_note(peer->hands, NULL, call->frame.message.type, buf_text(&detail), err) &&
	       relay_call(peer->hands, call, true, err);
}

bool on_adopt(struct peer *peer, struct call *call, struct adopt *request, struct err *err)
{
	const char *folder, *from;

	return (folder = path_resolve(NULL, request->folder, &call->arena, err)) &&
	       (from = path_resolve(NULL, request->from, &call->arena, err)) &&
	       hands_note(peer->hands, NULL, "adopt", arena_format(&call->arena, "%s as %s", from, folder), err) &&
	       places_adopt(peer->hands, folder, from, err) && call_answer(call, MSG(ok));
}

void journal_prune(struct hands *hands)
{
	struct err err;

	if (!start(hands, (struct message){"prune"}, &err))
		log_line("hands", "cannot prune the journals: %s", err.text);
}
