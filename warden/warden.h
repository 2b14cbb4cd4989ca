/* A warden: one command's parent and subreaper, which carries out the calls that the command may not. */
#pragma once

#include <pthread.h>
#include <sys/resource.h>

#include "warden/blanks.h"
#include "warden/domain.h"
#include "warden/filter.h"
#include "warden/link.h"
#include "warden/streak.h"

/* What the launcher works out once, for all its wardens. */
struct warden_kit {
	int landlock_abi;
	pid_t launcher;
	const char *cache; /* holds every session's scratch folders */
	const char *admin; /* the path of waldo-admin */
	char run[17];      /* random: tells this run of waldo from all others */
	struct filter filters[TRAIT_COMBINATIONS];
};

/* Takes commands from `channel`, one at a time. */
_Noreturn void warden_main(const struct warden_kit *kit, int channel);

enum loss { LOSS_UNASKED, LOSS_ASKED, LOSS_ALLOWED, LOSS_REFUSED };

/* What a warden keeps from one command to the next. */
struct post {
	struct link link;
	pthread_mutex_t reporting; /* worker threads share `link` for sending, and `denied` */
	int signals;
	int proc, own_descriptors; /* /proc and /proc/self/fd */
	struct rlimit descriptors; /* as commands get it; the warden's own is the hard limit */
	bool confined;
	struct domain domain;
	struct spawner *spawner;
	struct blanks blanks;
	int scratch_lock, file_events; /* 0 until they are needed */
	bool takes_descriptors;        /* trap_descriptor works, which a container may forbid */
};

struct warden {
	const struct warden_kit *kit;
	struct post *post;
	struct arena arena;
	struct launch launch;
	const char *canary;
	struct {
		uint64_t at[64];
		size_t n;
	} denied;

	/* The command. */
	pid_t command;
	int status; /* as from wait; -1 while it runs */
	bool exit_reported;
	struct freeze *freeze;

	/* For an admin command; otherwise -1. */
	int lifeline_listener, lifeline, admin_input;

	/* Its traps. `listener` is the spawner's, and -1 if the command is not confined. */
	const struct filter *filter;
	int listener;
	struct trap held; /* the one that waits while `loss` is LOSS_ASKED */
	int64_t served;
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
	bool recording;      /* the last change went to the journal */
	bool scratch_locked; /* for the present call */
};

void warden_report(struct warden *warden, struct message message);
void warden_deny(struct warden *warden, enum cap_kind kind, const char *target);

/* Takes one call from the listener and answers it; or runs the held one again. */
void warden_serve(struct warden *warden);
void warden_retry(struct warden *warden);

/* The journal is full: asks hands, and sets `loss`. */
void warden_ask_loss(struct warden *warden, const char *why);

/* Names this process after its session, which is how the session's wardens know each other. */
void warden_take_name(const struct warden *warden);

/* Takes an O_PATH descriptor of a pseudo-terminal, which the command may then open. */
void terminal_keep(struct warden *warden, int handle);
int terminal_find(const struct warden *warden, const struct stat *device); /* borrowed; -1 if it is another's */
