#include "brain/session/rewind.h"

#include <inttypes.h>

#include "common/text.h"

#define FACT "prompt " /* and its message's number, padded so that the names sort */
#define TEXT_MAX_BYTES 300

static const char *name_of(int64_t number, struct arena *arena)
{
	return arena_format(arena, FACT "%012" PRId64, number);
}

static bool read_prompt(const struct conversation *conversation, const char *name, struct prompt_info *prompt,
                        struct arena *arena)
{
	OWNED(json) json_t *json = json_parse(member_bytes(conversation->facts, name), IGNORED);
	struct message message;

	return message_from_json("prompt_info", json, arena, &message, IGNORED) &&
	       MSG_READ(message, prompt_info, prompt, arena, IGNORED);
}

static struct strs names_in(const struct conversation *conversation, struct arena *arena)
{
	struct strs names = {0};

	EACH_MEMBER (name, fact, conversation->facts)
		if (str_starts(name, FACT))
			strs_add(arena, &names, name);
	strs_sort(names);
	return names;
}

struct prompt_info_list rewind_prompts(const struct conversation *conversation, struct arena *arena)
{
	struct strs names = names_in(conversation, arena);
	struct prompt_info_list prompts = {0};
	struct prompt_info prompt;

	FOR_EACH (name, names)
		if (read_prompt(conversation, *name, &prompt, arena))
			*LIST_PUSH(arena, prompts) = prompt;
	return prompts;
}

static bool is_anothers(const struct conversation *conversation, struct arena *arena)
{
	struct prompt_info_list all = rewind_prompts(conversation, arena);

	return all.n && all.at[all.n - 1].last_turn;
}

bool rewind_mark(struct conversation *conversation, const struct think *think, bool is_new, const char *notes,
                 struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf json = {0};

	if (!is_new && !is_anothers(conversation, &arena))
		return true;

	struct bytes words = bytes_of(str_empty(think->prompt) ? "" : think->prompt);
	const char *text = arena_copy(&arena, words.at, text_cut(words, TEXT_MAX_BYTES));
	OWNED(json)
	json_t *prompt =
	        message_to_json(MSG(prompt_info, think->turn, think->session, .kind = think->kind, .text = text));

	json_object_set_new(prompt, "notes", json_of_text(notes));
	json_append(&json, prompt);
	return conversation_remember(conversation, name_of(conversation->count, &arena), buf_bytes(&json), err);
}

bool rewind_is_latest(const struct conversation *conversation)
{
	const char *kept = conversation_recall(conversation, "cut at");

	return kept && strtoll(kept, NULL, 10) == conversation->count;
}

const char *rewind_notes(const struct conversation *conversation)
{
	return rewind_is_latest(conversation) ? member_bytes(conversation->facts, "cut notes").at : "";
}

/* After a damaged store was renewed, only a checkpoint may stand for the early messages. */
static bool has_all(struct db *db, const char *session, int64_t count, struct err *err)
{
	OWNED(query)
	sqlite3_stmt *query =
	        db_query(db, "SELECT count(*) FROM messages WHERE session = ? AND number <= ?", "ti", session, count);

	return (db_row(query) && sqlite3_column_int64(query, 0) == count) ||
	       err_set(err, ERR_NOT_FOUND, "the messages before that prompt are no longer stored");
}

static bool copy(struct db *db, const struct rewind *request, struct err *err)
{
	const char *to = request->branch, *from = request->session;

	return db_run(db_query(db, "INSERT INTO messages SELECT ?, number, json FROM messages WHERE session = ?", "tt",
	                       to, from),
	              err) &&
	       db_run(db_query(db, "INSERT INTO checkpoints SELECT ?, number, json FROM checkpoints WHERE session = ?",
	                       "tt", to, from),
	              err) &&
	       db_run(db_query(db, "INSERT INTO facts SELECT ?, name, text FROM facts WHERE session = ?", "tt", to,
	                       from),
	              err) &&
	       db_run(db_query(
	                      db,
	                      "UPDATE facts SET text = json_set(CAST(text AS TEXT), '$.last_turn', ?) WHERE session = ?"
	                      " AND name GLOB '" FACT "*' AND NOT CAST(text AS TEXT) ->> '$.last_turn'",
	                      "it", request->last_turn, to),
	              err);
}

/* The plan, and what the model was told, may be from the part that goes. "?" is nothing that it could be told now. */
static bool cut(struct db *db, const char *session, int64_t kept, const char *first_gone, struct err *err)
{
	return db_run(db_query(db, "DELETE FROM messages WHERE session = ? AND number > ?", "ti", session, kept),
	              err) &&
	       db_run(db_query(db, "DELETE FROM checkpoints WHERE session = ? AND number > ?", "ti", session, kept),
	              err) &&
	       db_run(db_query(
	                      db,
	                      "REPLACE INTO facts SELECT session, 'cut notes', coalesce(CAST(text AS TEXT) ->> '$.notes', '')"
	                      " FROM facts WHERE session = ? AND name = ?",
	                      "tt", session, first_gone),
	              err) &&
	       db_run(db_query(
	                      db,
	                      "DELETE FROM facts WHERE session = ? AND (? = 0 OR name IN ('plan', 'reviewing', 'unheard') OR"
	                      " (name GLOB '" FACT "*' AND name >= ?))",
	                      "tit", session, kept, first_gone),
	              err) &&
	       db_run(db_query(
	                      db,
	                      "UPDATE facts SET text = '?' WHERE session = ? AND (name = 'grants' OR name GLOB 'told *')",
	                      "t", session),
	              err) &&
	       db_run(db_query(db, "REPLACE INTO facts VALUES (?, 'cut at', CAST(? AS TEXT))", "ti", session, kept),
	              err);
}

bool rewind_cut(struct conversation *conversation, const struct rewind *request, struct rewound *rewound,
                struct arena *arena, struct err *err)
{
	struct strs names = names_in(conversation, arena);
	struct prompt_info prompt = {0};
	struct db *db = store_db(conversation->store, err);
	const char **name = names.at;

	while (name && *name && !(read_prompt(conversation, *name, &prompt, arena) && prompt.turn == request->turn))
		name++;
	if (!name || !*name)
		return err_set(err, ERR_NOT_FOUND, "this conversation has no prompt of turn %" PRId64, request->turn);
	if (!conversation_catch_up(conversation))
		return err_set(err, ERR_LIMIT, "the conversation was not rewound, since %s",
		               conversation->why_unsaved.text);
	*rewound = (struct rewound){.prompt = prompt.text, .messages = strtoll(*name + strlen(FACT), NULL, 10) - 1};
	if (!db || !db_has_room(db, err) || !has_all(db, request->session, rewound->messages, err))
		return false;
	if (db_run(db_query(db, "BEGIN", ""), err) && copy(db, request, err) &&
	    cut(db, request->session, rewound->messages, *name, err) && db_run(db_query(db, "COMMIT", ""), err))
		return true;
	db_run(db_query(db, "ROLLBACK", ""), IGNORED);
	return false;
}
