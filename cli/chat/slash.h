/* The conversation's /commands. */
#pragma once

#include "cli/chat/chat.h"

/* Whether the line is a command that need not wait for the end of a turn. */
bool slash_only_looks(const char *line);
bool slash_run(struct chat *chat, const char *line, struct err *err);

/* All that can follow a slash: the terminal's own commands, and then the prompts that have a name. */
struct named_prompt_list slash_list(const struct chat *chat, struct arena *arena);

/* Splits at spaces outside of quotes. */
struct strs slash_words(const char *text, struct arena *arena);

/* named.c: the skills and the plug-ins' prompts. named_want asks for them once, and does not wait. */
void named_want(struct chat *chat);
void named_fetch(struct chat *chat);
void named_set(struct named *named, struct named_prompt_list prompts);
void named_forget(struct chat *chat);

/* slash_jobs.c */
void jobs_recount(struct chat *chat); /* it does not wait */
const char *job_label(const struct job_info *job, struct arena *arena);

errand_fn slash_undo, slash_redo, slash_diff, slash_history; /* slash_journal.c */
errand_fn slash_resume, slash_new, slash_clear;              /* slash_sessions.c */
errand_fn slash_status, slash_cost, slash_permissions;       /* slash_status.c */
errand_fn slash_jobs, slash_output, open_latest_step;        /* slash_jobs.c */
errand_fn slash_model;
errand_fn slash_rewind;
