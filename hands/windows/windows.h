/* The library that waldo-hands, waldo-admin and waldo-container share on Windows.
 *
 * Unlike Chromium's sandbox, it uses no restricted token, less privileged AppContainer, separate desktop or process
 * mitigations, since commands are ordinary programs. A job has no limits on the clipboard or the desktop, since
 * Windows does not nest such a job in those of terminals and build tools. That an AppContainer may connect to itself
 * is not documented, so the doctor tries it. */
#pragma once

#include "common/os/win32.h"

#include "common/os/paths.h"
#include "hands/windows/screening.h"
#include "proto/messages.h"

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

/* By which waldo-admin knows that its command line was not cut short on the way. */
int64_t argv_size(struct strs argv);

/* amsi_windows.c */
struct scanner *scanner_new(void);
enum screening scanner_scan_text(const struct scanner *scanner, const char *text, const char *name, struct err *err);

/* As tier_screen. Makes the scanner if there is none that answers. */
enum screening scanner_screen(struct scanner **scanner, struct strs argv, struct bytes input, const char *cwd,
                              struct strs env, struct err *err);
void scanner_free(struct scanner *scanner);
