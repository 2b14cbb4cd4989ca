/* Takes a conversation back to an earlier prompt. The brain cuts the messages, and hands the events. Files are the
 * client's to take back, with an undo. */
#include <inttypes.h>

#include "common/os/file.h"
#include "hands/helpers/brain.h"
#include "hands/serve/serve.h"
#include "hands/session/events.h"

static const char files_back_note[] =
        "The user rewound the conversation to here, and took back the later changes to files. Read a file again before "
        "you rely on it.";
static const char files_kept_note[] =
        "The user rewound the conversation to here, but files keep the changes that were made later. Read a file again "
        "before you rely on it.";
static const char branch_note[] =
        "A rewind set this conversation aside, and may have taken back its changes to files. Look before you rely on "
        "them.";

struct listing {
	struct call *call;
	struct prompts request;
	struct session_info session;
};

static void on_listed(void *arg, struct frame *response, const struct err *failure)
{
	const struct listing *listing = arg;
	struct prompt_listing listed;
	struct err err;

	if (response && MSG_READ(response->message, prompt_listing, &listed, &listing->call->arena, &err))
		call_reply(listing->call, MSG(prompt_listing, listed.prompts, listing->session));
	else
		call_fail(listing->call, response ? &err : failure);
}

bool on_prompts(struct peer *peer, struct call *call, struct prompts *request, struct err *err)
{
	struct listing *listing = arena_alloc(&call->arena, sizeof(*listing));
	struct session *live;
	const struct session_record *record = session_find(peer->hands, request->session, &live, &call->arena, err);

	if (!record)
		return false;
	listing->call = call;
	MSG_COPY(session_info, &listing->session, &record->info, &call->arena);
	listing->request.session = listing->session.id;
	brain_ask(peer->hands->brain, MSG_OF(prompts, &listing->request),
	          (struct expect){.done = on_listed, .arg = listing, .deadline_ms = BRAIN_ANSWER_MS});
	return true;
}

struct rewinding {
	struct session *session;
	struct call *call;
	struct rewind request;
};

/* The turn's own event has its whole prompt. If history_size has taken that event, it has taken all before it too. */
static bool drop_events(struct session *session, struct rewound *rewound, struct arena *arena, struct err *err)
{
	struct session_info *info = &session->record.info;
	sqlite3_stmt *rows = store_events_of(session->hands, info->id, turn_started_shape()->name);
	int64_t from = 0, earlier = 0;

	while (!from && db_row(rows)) {
		OWNED(arena) struct arena scratch = {0};
		struct turn_started started;

		if (!MSG_UNPACK(db_bytes(rows, 1), turn_started, &started, &scratch, IGNORED))
			continue;
		*(started.turn < rewound->turn ? &earlier : &from) = sqlite3_column_int64(rows, 0);
		if (started.turn == rewound->turn)
			rewound->prompt = arena_text(arena, started.prompt);
	}
	query_release(&rows);
	info->turn_seq = earlier ? earlier - 1 : info->last_seq;
	return store_drop_events(session->hands, info->id, !earlier ? 0 : from ?: info->last_seq + 1, err);
}

static void conclude(struct rewinding *rewinding, struct rewound rewound)
{
	struct session *session = rewinding->session;
	struct arena *arena = &rewinding->call->arena;
	const char *id = session->record.info.id;
	struct err err;

	rewound.turn = rewinding->request.turn;
	rewound.branch = rewinding->request.branch;
	store_take_notes(session->hands, id, arena);
	file_remove(session_stamps(session, arena), IGNORED);
	if (!drop_events(session, &rewound, arena, &err) ||
	    (rewound.messages > 0 &&
	     !store_add_note(session->hands, id, rewinding->request.files_kept ? files_kept_note : files_back_note,
	                     &err)))
		events_warn_unstored(session, &err);
	events_publish(session, MSG_OF(rewound, &rewound));
	session->record.messages = rewound.messages;
	session->record.info.updated = clock_unix_ms();
	session_save(session);
	call_reply(rewinding->call, MSG_OF(rewound, &rewound));
}

/* If the brain died, it may have made the cut, and then only the branch has the rest. */
static void on_cut(void *arg, struct frame *response, const struct err *failure)
{
	struct rewinding *rewinding = arg;
	struct session *session = rewinding->session;
	struct rewound rewound;
	struct err err;

	session->rewinding = false;
	session_sweep(session);
	if (response && MSG_READ(response->message, rewound, &rewound, &rewinding->call->arena, &err)) {
		conclude(rewinding, rewound);
		return;
	}
	if (failure && failure->code != ERR_CLOSED && failure->code != ERR_TIMEOUT)
		store_delete_session(session->hands, rewinding->request.branch, IGNORED);
	call_fail(rewinding->call, failure ?: &err);
}

/* It has what the session has read from outside, and none of its grants. */
static bool make_branch(struct session *session, const char *id, struct arena *arena, struct err *err)
{
	struct session_record branch = session->record;

	branch.info.id = id;
	branch.info.title = arena_format(arena, "(before a rewind) %s", branch.info.title ?: "");
	if (store_save_session(session->hands, &branch, err) &&
	    store_copy_events(session->hands, session->record.info.id, id, err) &&
	    store_add_note(session->hands, id, branch_note, err))
		return true;
	store_delete_session(session->hands, id, IGNORED);
	return err_context(err, "the conversation was not rewound, since it could not be kept");
}

bool on_rewind(struct peer *peer, struct call *call, struct rewind *request, struct err *err)
{
	struct rewinding *rewinding = arena_alloc(&call->arena, sizeof(*rewinding));
	struct session *session = session_of(peer, request->session, err);
	char *branch = arena_alloc(&call->arena, SESSION_ID_LENGTH + 1);

	if (!session)
		return false;
	if (session->turn || session->rewinding)
		return err_set(err, ERR_BUSY, "this session is in a turn; stop it, or wait for its end");
	if (session->transient)
		return err_set(err, ERR_INVALID, "a transient session is not stored, so it cannot be rewound");
	random_hex(branch, SESSION_ID_LENGTH + 1);
	if (!hands_note(peer->hands, request->session, "rewind",
	                arena_format(&call->arena, "to before turn %" PRId64 ", as %s", request->turn, branch), err) ||
	    !make_branch(session, branch, &call->arena, err))
		return false;
	request->branch = branch;
	request->last_turn = session->record.info.turns;
	*rewinding = (struct rewinding){session, call, *request};
	session->rewinding = true;
	brain_ask(peer->hands->brain, MSG_OF(rewind, &rewinding->request),
	          (struct expect){.done = on_cut, .arg = rewinding, .deadline_ms = BRAIN_ANSWER_MS});
	return true;
}
