/* The remember tool. A note reaches every later conversation, so the user sees each one, and is asked first where
 * outside content could have written it. */
#include <inttypes.h>
#include <time.h>

#include "common/digest.h"
#include "common/os/file.h"
#include "common/text.h"
#include "hands/serve/tool.h"
#include "hands/session/describe.h"
#include "hands/session/events.h"
#include "hands/session/question.h"
#include "hands/session/secrets.h"
#include "hands/session/turn.h"
#include "rules/notes.h"

#define OUTSIDE_MAX_BYTES 200
#define UNSHAPED_MAX_BYTES (16 * KIB)

struct saving {
	struct call *call;
	struct open_turn *turn;
	const char *text, *outside, *contents;
};

const char *notes_folder(const struct session *session, struct arena *arena)
{
	return arena_format(arena, "%s/memory/%s", session->hands->paths.state,
	                    digest_of(bytes_of(session->record.name)).hex);
}

/* The ID for one more, or NULL if there is no room for it. */
static const char *next_id(const struct saving *saving, struct err *err)
{
	struct arena *arena = &saving->call->arena;
	const char *folder = notes_folder(saving->turn->session, arena);
	struct strs ids = notes_ids(folder, arena);
	int64_t last = 0, size = (int64_t)strlen(saving->contents);

	FOR_EACH (id, ids) {
		int64_t number = strtoll(*id, NULL, 10);

		size += file_info(notes_path(folder, *id, arena)).size;
		last = number > last && number < INT64_MAX ? number : last;
	}
	if (size <= NOTES_MAX_BYTES)
		return arena_format(arena, "%" PRId64, last + 1);
	err_set(err, ERR_LIMIT,
	        "this workspace's notes are at their limit of 16 KiB; the user can remove some with `waldo memory rm`");
	return NULL;
}

static bool save(const struct saving *saving, const char *approved_by, struct err *err)
{
	struct arena *arena = &saving->call->arena;
	struct session *session = saving->turn->session;
	const char *folder = notes_folder(session, arena), *id = next_id(saving, err);

	if (!id ||
	    !hands_note(session->hands, session->record.info.id, "note_saved",
	                arena_format(arena, "note %s, allowed by %s: %s", id, approved_by, saving->text), err) ||
	    !folder_make(folder, err) || !file_replace(notes_path(folder, id, arena), bytes_of(saving->contents), err))
		return false;
	events_publish(session, MSG(notice, "note",
	                            arena_format(arena, "Saved as note %s for later conversations (`waldo memory`): %s",
	                                         id, saving->text)));
	return call_answer(saving->call, MSG(tool_output, .text = bytes_of("Saved.")));
}

static bool audit_refused(const struct session *session, const struct err *why)
{
	hands_note(session->hands, session->record.info.id, "note_refused", why->text, IGNORED);
	return false;
}

static void on_answered(void *arg, const struct approval *approval, const struct err *refusal)
{
	struct saving *saving = arg;
	struct err err;

	saving->turn->asking = NULL;
	if (approval && save(saving, approval->by, &err))
		return;
	audit_refused(saving->turn->session, refusal ?: &err);
	call_fail(saving->call, refusal ?: &err);
}

static void on_cancel(void *arg)
{
	question_cancel(((struct saving *)arg)->turn->asking);
}

static bool ask(struct saving *saving, const struct caller *caller, const struct tool *tool, struct err *err)
{
	struct question question = {.call = tool->call,
	                            .level = LEVEL_B,
	                            .text = describe_note(saving->text, saving->outside, &saving->call->arena),
	                            .argv = STRS("remember", saving->text),
	                            .cwd = caller->authority->site.workspace,
	                            .source = saving->outside,
	                            .once_only = true};

	if (saving->turn->asking)
		return err_set(err, ERR_BUSY, "the user is being asked already; save one note at a time");
	if (!(saving->turn->asking = question_ask(caller, &question, on_answered, saving, err)))
		return err_context(err, "a note, after outside content from %s", saving->outside);
	saving->call->on_cancel = on_cancel;
	saving->call->arg = saving;
	return true;
}

static bool check_caller(const struct caller *caller, const struct tool *tool, struct err *err)
{
	if (!caller->is_brain)
		return err_set(err, ERR_INVALID, "remember is a model's tool; `waldo memory` says where to put a note");
	if (!turn_allows_tool(caller->session->turn, tool->name, err) || !caller_count_command(caller, true, err))
		return false;
	if (tool->agent.task || tool->agent.looks_only)
		return err_set(err, ERR_DENIED, "a sub-agent saves no note; put it in your answer");
	if (caller->read_only)
		return err_set(err, ERR_DENIED, "this turn is read-only, so it saves no note");
	return request_check_size(&(struct request){.exec.call = tool->call}, err) && caller_check_place(caller, err) &&
	       secrets_learn(caller, (struct cap_list){0}, err);
}

/* What another agent has read, before it calls over MCP, nobody here knows. */
static const char *outside_of(const struct session *session, struct arena *arena)
{
	const char *outside = session->record.outside ?: session->turn->kind == TURN_CALL ? "another agent" : NULL;

	if (!outside)
		return NULL;

	const char *line = note_line(bytes_of(session_masked(session, bytes_of(outside), arena)), arena);

	return arena_copy(arena, line, text_cut(bytes_of(line), OUTSIDE_MAX_BYTES));
}

static bool compose(struct saving *saving, struct bytes text, struct err *err)
{
	struct arena *arena = &saving->call->arena;
	const struct session *session = saving->turn->session;
	char date[32];

	if (text.n > UNSHAPED_MAX_BYTES ||
	    strlen(saving->text = note_line(bytes_of(session_masked(session, text, arena)), arena)) > NOTE_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "a note is at most %d bytes; keep to one fact", NOTE_MAX_BYTES);
	if (!*saving->text)
		return err_set(err, ERR_INVALID, "`text` is empty");
	strftime(date, sizeof(date), "%Y-%m-%d", localtime(&(time_t){time(NULL)}));
	saving->outside = outside_of(session, arena);
	saving->contents = arena_format(arena, NOTE_SOURCE "%s, session %s%s%s\n\n%s\n", date, session->record.info.id,
	                                saving->outside ? ", after outside content from " : "", saving->outside ?: "",
	                                saving->text);
	return next_id(saving, err);
}

bool remember_serve(const struct caller *caller, struct call *call, const struct tool *tool, struct err *err)
{
	struct saving *saving = arena_alloc(&call->arena, sizeof(*saving));

	*saving = (struct saving){call, caller->session->turn};
	return (check_caller(caller, tool, err) && compose(saving, bytes_of(tool->text), err) &&
	        (saving->outside ? ask(saving, caller, tool, err) : save(saving, "policy", err))) ||
	       audit_refused(caller->session, err);
}
