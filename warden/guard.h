/* Guarded files: those that the user's own tools later run unconfined, without asking.
 *
 * Landlock cannot exclude a file inside a writable folder, so the warden asks the guard about each change. These
 * gaps are known:
 *
 * - Editors' files are guarded at the top of the workspace. Further down, a command can replace a whole folder with a
 *   new one that has them.
 * - A job that is already running does not learn of hooks that the user links or configures meanwhile.
 * - What hooks link to, what core.hooksPath names, and a hard link to a hook are guarded only inside that repository's
 *   tree, and only while its .git is in place. A linked worktree's .git file can be taken away and put back.
 * - A grant of .git/config covers husky's .husky/_, and a grant of .husky covers setting core.hooksPath to that.
 * - The check and the change are one step only among the commands of one workspace. Sessions in two workspaces that
 *   may write the same folder can race it. */
#pragma once

#include <sys/types.h>

#include "journal/capture/capture.h"
#include "proto/messages.h"

struct guard;

/* Borrows the confinement, and touches no file until the first check. */
struct guard *guard_new(const struct confinement *confinement);
void guard_free(struct guard *guard);

/* NULL if the change may go ahead; otherwise the path that would take a write grant, valid until
 * the next call. Call it for every change that the rules allow. It reads what is on disk, so no
 * other warden's change may come between the check and the call: where the change is journalled,
 * hold the journal's lock over both. */
const char *guard_check(struct guard *guard, const struct change *change);

/* Call it with the descriptor of each file that guard_check allowed to be opened, and give the
 * command what it returns (-1 with errno on failure). It takes `file`, and nearly always returns it.
 * A few of git's files are judged by what is written: for those the command gets a file in memory,
 * which the guard copies into place once it is seen to be harmless. */
int guard_created(struct guard *guard, int file);

/* Finishes with those files. Call it before a step ends, until it returns NULL: each path that it
 * returns was refused, and is a denial to report. */
const char *guard_settle(struct guard *guard);

/* A refusal must lose nothing. Call the first two around each journalled change, the second only if it was made.
 * guard_refused is for a final refusal, whether the guard's or the rules'. It puts back the guarded file that was
 * removed to make room, or all that a git checkout has done so far. */
void guard_before(struct guard *guard, pid_t thread, const struct change *change);
void guard_after(struct guard *guard, pid_t thread, const struct change *change);
void guard_refused(struct guard *guard, pid_t thread, const struct change *change, struct capture *capture);

/* Call it whenever a thread asks for a change, before that can be held for a question. */
void guard_asked(struct guard *guard, pid_t thread);

/* Whether the thread's checkout was taken back, and the change, unless NULL, is part of it and so must fail. */
bool guard_checkout_failed(const struct guard *guard, pid_t thread, const struct change *change);

/* Grows whenever a check may have put a copy in a file's place. */
int64_t guard_replacements(const struct guard *guard);
