/* A warden: one command's parent and subreaper, which carries out the calls that the command may not.
 *
 * If it is killed, its orphans fall to the launcher, and then to hands, which kill them. A daemon that outlives all
 * three stays confined, and each call that would have come to the warden fails. */
#pragma once

#include <pthread.h>
#include <sys/resource.h>

#include "warden/blanks.h"
#include "warden/cut.h"
#include "warden/domain.h"
#include "warden/filter.h"
#include "warden/glimpse.h"
#include "warden/hold.h"
#include "warden/net_names.h"
#include "warden/read.h"

/* Takes commands from hands, one at a time. */
_Noreturn void warden_main(void);

enum loss { LOSS_UNASKED, LOSS_ASKED, LOSS_ALLOWED, LOSS_REFUSED };

/* Changes in quick succession, as from `rm -r` or `tar x`. The warden keeps the journal's lock from one to the next,
 * for a few milliseconds at a time. */
#define STREAK_MS 4

struct streak {
	int64_t last_call, ends; /* microseconds; `ends` is 0 between streaks */
	struct statx made;       /* the file that the last change created, unless its mask is 0 */
};

/* What a warden keeps from one command to the next. */
struct post {
	struct buf unread; /* from hands */
	int stdio[3];      /* for the command, until it has started */
	size_t stdio_count;
	pthread_mutex_t reporting; /* worker threads share the channel for sending, `holding` and `stand_ins` */
	pid_t launcher;
	int signals;
	int proc, own_descriptors; /* /proc and /proc/self/fd */
	struct system_folders system;
	struct rlimit descriptors; /* as commands get it; the warden's own is the hard limit */
	struct domain domain;
	struct arena arena;
	struct filter filter;    /* the commands' */
	int listener;            /* where its traps arrive; -1 for an unconfined command */
	struct spawner *spawner; /* NULL until the warden has confined itself */
	struct blanks blanks;
	int scratch_lock, file_events; /* the second is 0 until it is needed */
	bool takes_descriptors;        /* trap_descriptor works, which a container may forbid */
	struct copies *copies;         /* NULL if it does */
};

struct warden {
	struct post *post;
	struct arena arena;
	struct warden_start order;
	struct rule_list first_rules; /* those that the command's Landlock domain was made from */

	/* The command. */
	pid_t command;
	int status; /* as from wait; -1 while it runs */
	bool exit_reported;
	struct freeze *freeze;
	struct reserve *reserve;

	/* For an admin command; otherwise -1. */
	int lifeline_listener, lifeline, admin_input;

	/* Its traps. */
	struct holding holding;
	struct stand_ins stand_ins;
	struct glimpse glimpses[8];
	size_t glimpses_begun;
	bool widened, outgrown;
	_Atomic int workers;

	/* What was last learned of a caller. */
	pid_t pidfd_thread, umask_thread;
	int pidfd;
	mode_t umask;

	int terminals[64]; /* O_PATH, for the pseudo-terminals that are the command's own; 0 is a free slot */

	/* The step. */
	struct arena step_arena;
	struct step_spec step;
	struct capture *capture;
	struct scan *scan;
	struct guard *guard;
	enum loss loss;
	int writers_awaited; /* answers that hands owes */
	struct streak streak;
	struct cutter cutter;
	bool recording;      /* the last change went to the journal */
	bool scratch_locked; /* for the present call */
};

void warden_report(struct warden *warden, struct message message);

/* Tells hands, once in a step, of something that was refused with no question. */
void warden_deny(struct warden *warden, enum cap_kind kind, const char *target);

/* Takes one call from the listener and answers it; or runs a held one again, if one is due. */
void warden_serve(struct warden *warden);
bool warden_retry(struct warden *warden);

/* A folder has come to `path`. If a grant names that, Landlock still means the one that was there before. */
void warden_note_folder(struct warden *warden, const char *path);

/* The journal is full: asks hands, and sets `loss`. */
void warden_ask_loss(struct warden *warden, const char *why);

/* Answers the call for which hands was asked to send a signal. */
void signal_conclude(struct warden *warden, const struct warden_signal *sent);

/* Takes an O_PATH descriptor of a pseudo-terminal, which the command may then open. */
void terminal_keep(struct warden *warden, int handle);
int terminal_find(const struct warden *warden, const struct stat *device); /* borrowed; -1 if it is another's */
int terminal_of(const struct warden *warden, pid_t process);               /* likewise, the one that controls it */
