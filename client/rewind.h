/* A rewind: takes a session's conversation, its files or both back to before one of its prompts. */
#pragma once

#include "common/json.h"
#include "proto/conn.h"

struct rewind_order {
	const char *session; /* which the connection holds */
	int64_t turn;        /* of the prompt; or if 0, */
	int64_t back;        /* how many prompts to go back, 1 if that is 0 too */
	bool keep_files, keep_conversation;
	bool dry_run, force, skip_conflicts; /* as for an undo */
};

struct rewind_result {
	const char *session, *workspace;
	struct prompt_info prompt; /* `text` is whole once the conversation is rewound */
	int64_t prompts;           /* how many go, with that one */
	struct job_info_list jobs; /* that those turns left running: they are stopped */
	struct undo_report files;  /* all zero if no step is concerned */
	bool refused;              /* the conversation stays, for the conflicts or failures in `files` */
	const char *branch;        /* the session that has the whole conversation; NULL unless that was rewound */
};

/* Called once, and never before rewind_start returns: with a result, which lives in the arena, or with why not. */
typedef void rewind_fn(void *arg, const struct rewind_result *result, const struct err *err);

/* It does not wait. The arena must outlive the call of `done`, which a closed connection brings about too. */
void rewind_start(struct conn *conn, struct rewind_order order, struct arena *arena, rewind_fn *done, void *arg);

/* As `waldo sessions rewind --json` and the web API give it. */
json_t *rewind_to_json(const struct rewind_result *result);

/* The same for a program that waits. NULL on failure. */
const struct rewind_result *rewind_wait(struct conn *conn, struct rewind_order order, struct arena *arena,
                                        struct err *err);

/* The sessions that a branch with these prompts came from, for the journal. */
struct ancestor_list ancestors_of(struct prompt_info_list prompts, struct arena *arena);
