/* A system call that a command made, held by its filter until the warden answers it.
 * As in the kernel, functions here fail by returning a negated errno.
 *
 * A command can tell that its calls are trapped. A signal whose handler lacks SA_RESTART can make one fail with
 * EINTR before the warden has taken it, and after that only a fatal signal interrupts it. A Landlock domain that the
 * command puts on itself does not bind the calls that the warden makes for it. A path longer than PATH_MAX cannot be
 * used, and a program that may be run but not read can open nothing. */
#pragma once

#include <sys/types.h>

#include "proto/messages.h"

struct warden;

struct trap {
	struct warden *warden;
	const struct confinement *confinement;
	int number; /* __NR_* */
	uint64_t args[6];
	const void *form; /* from its row */
	pid_t thread;
	uint64_t id;
	struct arena *arena; /* emptied when the handler returns */

	bool locked_early, in_streak; /* see edit_expect */
};

/* A handler returns the call's result, a negated errno, or one of these. Continuing is safe only
 * if the decision rests on nothing that the command can still change: not memory, nor what a
 * descriptor refers to. */
#define TRAP_CONTINUE (-5000)
#define TRAP_ANSWERED (-5001)
#define TRAP_AGAIN (-5002) /* run the handler afresh; one that gets this from a function here returns it */
typedef int64_t trap_fn(struct trap *trap);

/* What sets one command's filter apart from another's. */
enum filter_trait {
	TRAIT_ALL_NETWORK = 1, /* network.everything */
	TRAIT_SCOPED = 2,      /* Landlock keeps signals inside the command's domain */
	TRAIT_COPIES = 4,      /* the warden makes every socket; see net_copies.h */
};

/* Holds when (args[index] & mask) == value. A zero mask is no test. */
struct arg_test {
	int index;
	uint64_t mask, value;
};

/* A row of the filter. The first row that matches a call decides it; a call that has rows and
 * matches none is refused with EPERM. A row with neither `handle` nor `error` allows the call. */
struct call_rule { /* NOLINT(clang-analyzer-optin.performance.Padding): the order suits the tables */
	int number;
	trap_fn *handle;
	int error;
	struct arg_test when[3];
	unsigned with, without; /* the traits that the filter must have, and lack, to get this row */
	const void *form;       /* tells a handler of several calls how this one has its arguments */
};

struct call_rules {
	const struct call_rule *at;
	size_t n;
};

/* Copy from and to the caller's memory: 0 or -EFAULT. */
int trap_read(struct trap *trap, uint64_t address, void *into, size_t n);
int trap_write(struct trap *trap, uint64_t address, const void *from, size_t n);

/* A string of fewer than `size` bytes: 0, -EFAULT or -ENAMETOOLONG. */
int trap_read_text(struct trap *trap, uint64_t address, char *into, size_t size);

/* The caller's open file `fd` itself, under a descriptor that the handler must close. A container may forbid it. */
int trap_descriptor(struct trap *trap, int fd);

/* A number that /proc/PID/fdinfo has for it, such as "Pid"; -EBADF if there is none. */
long trap_descriptor_fact(struct trap *trap, int fd, const char *field);

/* The highest of the `count` numbers from `first` that the caller can spare for a descriptor, or -1. */
int trap_spare_number(struct trap *trap, int first, int count);

/* Answers the call with a copy of `fd`, which is taken. Returns what the handler should. */
int64_t trap_give(struct trap *trap, int fd, bool close_on_exec);

/* The same under the given number, if that is not -1 and the caller's limit allows it. */
int64_t trap_give_as(struct trap *trap, int fd, int number, bool close_on_exec);

/* Adds a copy of `fd`, which is borrowed, to the caller's table and returns its number. The call stays unanswered. */
int trap_add(struct trap *trap, int fd, bool close_on_exec);

/* Makes the caller's `target` a copy of `fd`, which is borrowed, that exec closes. The call stays unanswered. */
int trap_replace(struct trap *trap, int target, int fd);

/* Resolves `path` as the caller would, following a final link. Returns an O_PATH descriptor that the
 * handler must close, and the resolved path, in the trap's arena. */
int trap_resolve(struct trap *trap, const char *path, const char **resolved);

/* Binds the Unix socket to the new file `path` if the command may create it, through the guard and
 * the journal and under the caller's umask. A refusal is reported. Returns an O_PATH descriptor of the file. */
int trap_bind_file(struct trap *trap, int socket, const char *path);

/* Runs `work` on a thread of its own and answers with its result, or with EAGAIN if too many are under way.
 * Either way `discard` then frees `arg`. Of the functions here `work` may call all but trap_descriptor,
 * trap_bind_file and trap_offload, and it may hold 8 descriptors. If the caller is killed, it is left to end by
 * itself or with the warden. Returns what the handler should. */
typedef int64_t trap_work_fn(struct trap *trap, void *arg);
int64_t trap_offload(struct trap *trap, trap_work_fn *work, void (*discard)(void *arg), void *arg);
bool trap_is_waiting(const struct trap *trap);

/* Detached. Sets errno. */
bool thread_start(void *(*run)(void *arg), void *arg, size_t stack_size);

/* Answers now, for work that has more to do; it then returns TRAP_ANSWERED. */
void trap_answer(const struct trap *trap, int64_t result);

/* Holds the call until hands has had its say about the target, and then runs it afresh. False if it has had that in
 * this step; otherwise the handler must have changed nothing, and returns TRAP_ANSWERED. */
bool trap_await(struct trap *trap, struct warden_want wanted);

/* For what the rules refuse: TRAP_ANSWERED while it awaits a grant, and then -EACCES, with a denial reported. */
int trap_deny(struct trap *trap, enum cap_kind kind, const char *target);

/* What the session's wardens know together. A key is any text, such as "socket:<cookie>"; NULL fails. */
bool trap_remember(struct trap *trap, const char *key);
bool trap_recall(struct trap *trap, const char *key);

/* The same in another such folder, which may be NULL. */
bool trap_remember_in(struct trap *trap, const char *commons, const char *key);
bool trap_recall_from(struct trap *trap, const char *commons, const char *key);
void trap_forget_in(struct trap *trap, const char *commons, const char *key);
