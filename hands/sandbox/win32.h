/* The parts of the appcontainer tier. */
#pragma once

#include "common/os/win32.h"

#include "hands/sandbox/tier.h"

#define CAPABILITY_INTERNET "S-1-15-3-1"
#define CAPABILITY_PRIVATE_NETWORK "S-1-15-3-3"
#define TIDY_MS 60000

struct sandbox {
	const struct paths *paths;
	struct loop *loop;
	struct ledger *ledger;
	struct timer *tidier;
	struct scanner *scanner;
	os_handle services;    /* a job, which ends them with hands */
	const char *brain_sid; /* set once the tier is proved */
	bool declined;         /* the config chose the host tier, so no AppContainer is made at all */
	bool proof_tried;
	struct arena arena;
};

/* ledger_windows.c: every profile and access entry that waldo has added to the system, written
 * down before it is, so that a crash or an uninstall can take it back. Safe on any thread. */
struct ledger *ledger_open(const struct paths *paths);
void ledger_close(struct ledger *ledger);

/* The SID of the AppContainer for this purpose, which is created if need be. */
const char *ledger_container(struct ledger *ledger, const char *purpose, struct arena *arena, struct err *err);

/* With ACCESS_LIST, the entry is for the folder alone and is not inherited. */
bool ledger_grant(struct ledger *ledger, const char *sid, const char *path, enum access access, struct err *err);

/* Grants to a capability of its own, and returns that SID: only a token that carries it gains anything.
 * With `lasting`, the entry stays for later commands, for as long as the file does. */
const char *ledger_lend(struct ledger *ledger, const char *path, enum access access, bool lasting, struct arena *arena,
                        struct err *err);
void ledger_return(struct ledger *ledger, const char *capability);

/* Removes what was lent and is no longer in use; or everything. */
void ledger_tidy(struct ledger *ledger);
bool ledger_withdraw(struct ledger *ledger, struct err *err);

/* Tells a file from a later one of the same name; 0 if there is none. */
int64_t file_index(const char *path);

/* sandbox_windows.c */
struct strs service_environment(struct arena *arena);

/* profile_windows.c */
const char *profile_create(const char *name, struct arena *arena, struct err *err);
bool profile_delete(const char *name, struct err *err);

/* acl_windows.c */
bool acl_has(const char *path, const char *sid);
bool acl_grant(const char *path, const char *sid, enum access access, struct err *err);
bool acl_revoke(const char *path, const char *sid, enum access access, struct err *err);

/* spawn_windows.c */
struct containment {
	const char *sid; /* NULL: the user's own rights */
	struct strs capabilities;
	bool childless;
};

os_handle job_new(const struct limits *limits, struct err *err); /* its processes end when it is closed */

/* The process is in the job, and its token has been checked, before it runs at all. */
bool spawn(struct creation creation, const struct containment *containment, os_handle job, void *console,
           os_handle *process, struct err *err);

/* program_windows.c: the file that a command's first word names, or NULL. */
const char *program_find(const char *name, struct strs env, const char *cwd, struct arena *arena);

/* Sets the creation's program and command line. ERR_NOT_FOUND if there is none. */
bool program_prepare(struct strs argv, struct strs env, const char *cwd, struct arena *arena, struct creation *creation,
                     struct err *err);

/* Why the program cannot start in an AppContainer, or NULL. */
const char *program_objection(const char *program);

/* rules_windows.c: puts a command's rules into access lists. Blocks. */
bool rules_apply(struct ledger *ledger, const struct launch *launch, struct arena *arena,
                 struct containment *containment, struct err *err);

/* review_windows.c: the guarded files that were changed since the journal's last step at the start. Both block. */
int64_t review_begin(const struct step_spec *step);
struct strs review_end(const struct launch *launch, int64_t *since, struct arena *arena);

/* freeze_windows.c */
struct frozen {
	os_handle *at;
	size_t n;
};

bool job_freeze(os_handle job, struct frozen *frozen, struct arena *arena);
void job_thaw(struct frozen *frozen);
int64_t job_population(os_handle job);

/* elevate_windows.c: asks UAC, and blocks until the user answers. Closing the other end of `leash` ends the command. */
bool elevate(const struct paths *paths, const struct launch *launch, const os_handle stdio[3], os_handle leash,
             os_handle *process, struct err *err);

/* By which waldo-admin knows that its command line was not cut short on the way. */
int64_t argv_size(struct strs argv);

/* amsi_windows.c */
struct scanner *scanner_new(void);
enum screening scanner_scan_text(const struct scanner *scanner, const char *text, const char *name, struct err *err);
void scanner_free(struct scanner *scanner);
